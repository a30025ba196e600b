//! Seeded random programs that always end: a loop over the input with branches, loops, calls and aliasing accesses.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Input;

const REGISTER_OPS: [&str; 18] = [
    "add", "sub", "xor", "or", "and", "sll", "srl", "sra", "slt", "sltu", "mul", "mulh", "mulhsu", "mulhu", "div",
    "divu", "rem", "remu",
];
const IMMEDIATE_OPS: [&str; 7] = ["addi", "addi", "xori", "ori", "andi", "slti", "sltiu"];
const BRANCHES: [&str; 6] = ["beq", "bne", "blt", "bge", "bltu", "bgeu"];
const ACCESSES: [(&str, i32); 8] =
    [("lw", 4), ("lh", 2), ("lhu", 2), ("lb", 1), ("lbu", 1), ("sw", 4), ("sh", 2), ("sb", 1)];
const EDGE_WORDS: [u32; 10] = [0, 1, 255, 256, 0xffff, 0x1_0000, 0x7800_0001, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// Assembly text. `x1` to `x9` hold values, `x20` walks the input, and `x21` points at scratch memory.
pub fn random_program(seed: u64) -> String {
    let mut writer = Writer { rng: ChaCha8Rng::seed_from_u64(seed), labels: 0, copy: 0 };
    around(&writer.statements(14, true), &writer.statements(4, false))
}

/// As [`random_program`], with a body of six copies of some statements that differ in registers and numbers.
pub fn random_copies(seed: u64) -> String {
    let writer = |copy: i32| Writer { rng: ChaCha8Rng::seed_from_u64(seed), labels: 1000 * copy as usize, copy };
    // Paths end at a `reveal`, so none spans the copies.
    let body: String = (1..=6).map(|copy| writer(copy).statements(8, true) + "; reveal x0, x3, 0;").collect();
    around(&body, &writer(0).statements(4, false))
}

fn around(body: &str, function: &str) -> String {
    format!(
        "input; addi x20, x31, 0; slli x30, x30, 2; add x30, x30, x20; lui x21, 32
         again: lw x1, 0(x20); lw x2, 4(x20)
         {body}
         addi x20, x20, 8; bltu x20, x30, again
         reveal x0, x3, 0; reveal x0, x4, 4; exit 0
         function: {function}
         jalr x0, 0(x29)"
    )
}

/// Words that are all small, or a mix of small, arbitrary and edge values.
pub fn random_input(seed: u64, words: usize, small: bool) -> Input {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut word = || match if small { 0 } else { rng.random_range(0..4) } {
        0 | 1 => rng.random_range(1..120),
        2 => rng.random(),
        _ => *EDGE_WORDS.choose(&mut rng).unwrap(),
    };
    let bytes: Vec<u8> = (0..words).flat_map(|_| word().to_le_bytes()).collect();
    Input::from_bytes(format!("random {seed}"), &bytes)
}

struct Writer {
    rng: ChaCha8Rng,
    labels: usize,
    /// How far registers and numbers are moved from what `rng` gives.
    copy: i32,
}

impl Writer {
    fn register(&mut self) -> String {
        let drawn = *[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9].choose(&mut self.rng).unwrap();
        format!("x{}", if drawn < 3 { drawn } else { 3 + (drawn - 3 + self.copy) % 7 })
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    fn statements(&mut self, most: usize, outermost: bool) -> String {
        let count = self.rng.random_range(1..=most);
        let statements: Vec<_> = (0..count)
            .map(|_| match self.rng.random_range(0..17) {
                0..=7 => self.arithmetic(),
                8..=12 => self.accesses(),
                13 | 14 => self.branch(),
                15 if outermost => "jal x29, function".to_owned(),
                16 if outermost => self.inner_loop(),
                _ => self.arithmetic(),
            })
            .collect();
        statements.join("\n")
    }

    /// One to four trips, as a value decides.
    fn inner_loop(&mut self) -> String {
        let (top, trips, body) = (self.label(), self.register(), self.statements(3, false));
        format!("andi x23, {trips}, 3; {top}: {body}; addi x23, x23, -1; bge x23, x0, {top}")
    }

    fn arithmetic(&mut self) -> String {
        let [rd, rs1, rs2] = [(); 3].map(|()| self.register());
        let rng = &mut self.rng;
        let immediate = *[-2048, -256, -1, 0, 1, 3, 127, 255, 256, rng.random_range(-2048..2048)].choose(rng).unwrap();
        let immediate = immediate ^ (self.copy * 53);
        match rng.random_range(0..12) {
            0..=5 => format!("{} {rd}, {rs1}, {rs2}", REGISTER_OPS.choose(rng).unwrap()),
            6..=8 => format!("{} {rd}, {rs1}, {immediate}", IMMEDIATE_OPS.choose(rng).unwrap()),
            9 | 10 => {
                format!("{} {rd}, {rs1}, {}", ["slli", "srli", "srai"].choose(rng).unwrap(), rng.random_range(0..32))
            }
            _ => format!("{} {rd}, {}", ["lui", "auipc"].choose(rng).unwrap(), rng.random_range(0..1 << 20)),
        }
    }

    /// A few accesses through one pointer, which is fixed or depends on a value and so aliases now and then.
    fn accesses(&mut self) -> String {
        let (alignment, index) = (*[1, 2, 4].choose(&mut self.rng).unwrap(), self.register());
        let mask = *[0, 7, 15, 1023].choose(&mut self.rng).unwrap() & -alignment;
        let (mut text, base) = match mask {
            0 => (String::new(), "x21"),
            _ => (format!("andi x22, {index}, {mask}; add x22, x22, x21"), "x22"),
        };
        let allowed: Vec<_> = ACCESSES.into_iter().filter(|&(_, size)| mask == 0 || size <= alignment).collect();
        for _ in 0..self.rng.random_range(1..5) {
            let (name, size) = *allowed.choose(&mut self.rng).unwrap();
            text += &format!(
                "; {name} {}, {}({base})",
                self.register(),
                size * (self.rng.random_range(-3..6) + self.copy * self.copy)
            );
        }
        text
    }

    /// A skipped statement, two arms, or two arms that each end in their own copy of the next branch.
    fn branch(&mut self) -> String {
        let mut test = || (self.rng.random_range(0..6), format!("{}, {}", self.register(), self.register()));
        let [(first, left), (second, right)] = [test(), test()];
        let [other, skipped, end] = [(); 3].map(|()| self.label());
        let [a, b, c] = [(); 3].map(|()| self.arithmetic());
        let head = format!("{} {left}, {other}", BRANCHES[first]);
        match self.rng.random_range(0..4) {
            0 => format!("{head}; {a}; {other}:"),
            1 => format!("{head}; {}; {other}:", self.accesses()),
            2 => format!("{head}; {a}; jal x0, {end}; {other}: {b}; {end}:"),
            _ => format!(
                "{head}; {a}; {b}; {} {right}, {skipped}; jal x0, {end}
                 {other}: {b}; {} {right}, {end}; {skipped}: {c}; {end}:",
                BRANCHES[second],
                BRANCHES[second ^ 1]
            ),
        }
    }
}
