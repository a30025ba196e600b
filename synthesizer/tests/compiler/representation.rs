//! Logic on bits and arithmetic on several words: each is chosen where it pays, and admits no forgery.

use optiprof_checker::check_chips;
use optiprof_chip::{Bus, Chip, ChipSet, Circuit, Lemma, Logic, Rule, Slot, Step, cost};
use optiprof_program::testing::random_input;
use optiprof_program::{Instruction, Program, Reg};
use optiprof_synthesizer::{Options, Technique, unprofiled_chip};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::forgery::{assert_no_forgery, forgeries};
use crate::harness::{Run, UNLIMITED, checked_run, each_pair, train};

/// Rotations, a choice, a majority, and an xor of five words that then meets an `and`.
const MIXING: &str = "
    srli x4, x1, 6; slli x5, x1, 26; or x4, x4, x5; srli x5, x1, 11; slli x6, x1, 21; or x5, x5, x6
    srli x6, x2, 25; slli x7, x2, 7; or x6, x6, x7; srai x7, x2, 3; srli x10, x1, 2; slli x11, x2, 13
    xor x8, x4, x5; xor x8, x8, x6; xor x9, x1, x2; and x9, x9, x4; xor x9, x9, x2; add x3, x8, x9
    or x8, x5, x6; and x8, x8, x7; and x9, x5, x6; or x8, x8, x9; add x3, x3, x8
    xor x8, x4, x6; xor x8, x8, x7; xor x8, x8, x10; xor x8, x8, x11; xori x8, x8, -1; and x8, x8, x5; xor x3, x3, x8
    addi x4, x0, 0; addi x5, x0, 0; addi x6, x0, 0; addi x7, x0, 0; addi x9, x0, 0; addi x10, x0, 0; addi x11, x0, 0";

/// Three products add up to 64 bits, in `x3` and `x4`.
const ACCUMULATING: &str = "
    mul x3, x1, x2; mulhu x4, x1, x2
    mul x5, x1, x1; mulhu x6, x1, x1; add x3, x3, x5; sltu x5, x3, x5; add x4, x4, x6; add x4, x4, x5
    mul x5, x2, x2; mulhu x6, x2, x2; add x3, x3, x5; sltu x5, x3, x5; add x4, x4, x6; add x4, x4, x5
    addi x5, x0, 0; addi x6, x0, 0";

/// Two limbs times one, plus one: the carry between the limbs is a whole word.
const SCHOOLBOOK: &str = "
    mul x5, x1, x2; mulhu x6, x1, x2; add x3, x5, x1; sltu x5, x3, x5; add x6, x6, x5
    mul x5, x2, x2; mulhu x7, x2, x2; add x4, x5, x6; sltu x5, x4, x5; add x5, x7, x5; addi x6, x0, 0; addi x7, x0, 0";

/// The carry out of 64 bits, as compilers find it.
const CARRYING: &str = "
    add x3, x1, x2; sltu x5, x3, x1; mul x6, x1, x2; add x4, x6, x1; add x4, x4, x5
    beq x4, x6, same; sltu x5, x4, x6; sw x0, 0(x21); same: add x6, x5, x2; addi x5, x0, 0";

/// Sums of three-way xors of rotations, many to a word.
fn hashing() -> String {
    let rotated = |word: u32, by: u32| format!("srli x5, x{word}, {by}; slli x6, x{word}, {}; or x5, x5, x6;", 32 - by);
    let term = |by: u32| {
        let parts = [(1, by), (2, by + 3), (1, by + 13)].map(|(word, by)| rotated(word, by) + "xor x4, x4, x5;");
        format!("addi x4, x0, 0; {} add x3, x3, x4;", parts.concat())
    };
    (1..8).map(term).collect::<String>() + "addi x4, x0, 0; addi x5, x0, 0; addi x6, x0, 0"
}

/// Five words, each xored with a function of them all, and then mixed.
fn diffusing() -> String {
    let each = |line: fn(usize) -> String| (0..5).map(line).collect::<String>();
    let load = each(|i| format!("lw x{}, {}(x21); xor x1, x1, x{0};", 10 + i, 4 * i));
    let spread = each(|i| format!("xor x{0}, x{0}, x3;", 10 + i));
    let mix = each(|i| {
        format!("and x4, x{}, x{}; xor x4, x4, x{}; sw x4, {}(x21);", 10 + (i + 1) % 5, 10 + (i + 2) % 5, 10 + i, 4 * i)
    });
    let clear = each(|i| format!("addi x{}, x0, 0;", 10 + i));
    format!(
        "addi x1, x0, 0; {load} srli x3, x1, 1; slli x4, x1, 31; or x3, x3, x4; xor x3, x3, x2; {spread} {mix} {clear}"
    )
}

const BORROWING: &str = "sltu x5, x1, x2; sub x3, x1, x2; sub x4, x2, x1; sub x4, x4, x5; addi x5, x0, 0";

struct Trained {
    program: Program,
    set: ChipSet,
    run: Run,
}

fn trained(body: &str, optimism: bool, without: &[Technique]) -> Trained {
    let (program, without) = (each_pair(body), without.iter().copied().collect());
    let options = Options { optimism, without, superblocks: false, max_chips: 2, ..Options::default() };
    let set = train(&program, &[random_input(1, 400, false), random_input(2, 600, false)], &options);
    Trained { run: checked_run(&program, &set, &random_input(3, 200, false), UNLIMITED), program, set }
}

/// The loop's one chip, if it compiles, for a prover to which lookups are so dear that bits pay even in a few instructions.
fn wired(body: &str) -> Trained {
    let program = each_pair(body);
    let start =
        program.instructions().iter().position(|own| matches!(own, Instruction::Load { base: Reg(20), .. })).unwrap();
    let cost = |circuit: &Circuit| (circuit.columns.len() + 30 * circuit.messages.len()) as f32;
    let set =
        ChipSet { chips: Vec::from_iter(unprofiled_chip(&program, program.pc(start), cost)), ..ChipSet::default() };
    check_chips(&program, &set.chips).into_iter().for_each(Result::unwrap);
    let run = checked_run(&program, &set, &random_input(3, 200, false), UNLIMITED);
    assert!(run.rows.iter().all(|rows| rows.len() > 50), "the chip hardly runs");
    Trained { program, set, run }
}

impl Trained {
    /// With one of its rows.
    fn busiest(&self) -> (&Chip, &[i64]) {
        let used = self.set.chips.iter().zip(&self.run.rows);
        used.max_by_key(|(chip, rows)| chip.path.len() * rows.len()).map(|(chip, rows)| (chip, &rows[0][..])).unwrap()
    }

    fn has(&self, lemma: fn(&Lemma) -> bool) -> bool {
        self.set.chips.iter().flat_map(|chip| &chip.derivation.lemmas).any(lemma)
    }

    fn assert_rejected(&self, reason: &str, change: impl Fn(&mut Chip)) {
        let mut chip = self.busiest().0.clone();
        change(&mut chip);
        let fault = check_chips(&self.program, &[chip]).remove(0).expect_err(reason);
        assert!(fault.reason.contains(reason), "{fault}");
    }
}

#[test]
fn each_technique_pays_and_rejects_wrong_witnesses() {
    let sums = "add x3, x1, x2; add x3, x3, x1; sub x3, x3, x20; add x3, x3, x2";
    let wide = [ACCUMULATING, SCHOOLBOOK, BORROWING].map(|body| (Technique::WideArithmetic, body));
    for (technique, body) in [(Technique::Bits, &*hashing()), (Technique::AdditionChains, sums)].into_iter().chain(wide)
    {
        let [with, without] = [&[][..], &[technique]].map(|without| trained(body, false, without));
        let [cheap, dear] = [&with, &without].map(|trained| cost::row(&trained.busiest().0.circuit));
        assert!(cheap < dear, "{technique:?}: {cheap} against {dear} for {body}");
        assert_no_forgery(&with.set, &with.run, 4);
    }
}

#[test]
fn dense_logic_needs_no_xor_lookup_and_sparse_logic_keeps_its_bytes() {
    let dense = wired(MIXING);
    assert_no_forgery(&dense.set, &dense.run, 4);
    let mut messages = dense.busiest().0.circuit.messages.iter();
    assert!(!messages.any(|message| message.bus == Bus::Bitwise && message.fields[3] == 1.into()));
    assert!(dense.has(|lemma| matches!(lemma, Lemma::Restated { .. })));
    assert!(dense.has(|lemma| matches!(lemma, Lemma::Halves { .. })));
    assert!(!trained("xor x3, x1, x2", false, &[]).has(|lemma| matches!(lemma, Lemma::Wired(_))));
}

#[test]
fn a_word_that_is_only_xored_takes_its_bits_from_the_result() {
    let trained = wired(&diffusing());
    let chip = trained.busiest().0;
    let is_read = |word: Slot| matches!(chip.steps[word.index()], Step::Bits { of, .. } if matches!(chip.steps[of.index()], Step::Read { .. }));
    let is_bit_read = |cell: &&Slot| matches!(chip.steps[cell.index()], Step::Bits { of, width: 1, .. } if is_read(of));
    assert!(trained.has(|lemma| matches!(lemma, Lemma::Wired(_))));
    assert_eq!(chip.circuit.columns.iter().filter(is_bit_read).count(), 32, "only x2 has bits of its own");
    assert_no_forgery(&trained.set, &trained.run, 4);
}

#[test]
fn a_carry_behind_a_branch_is_shared() {
    let program = each_pair(CARRYING);
    let set = train(&program, &[random_input(1, 400, false), random_input(2, 600, false)], &Options::default());
    assert!(set.chips.iter().flat_map(|chip| &chip.derivation.rewrites).any(|own| own.rule == Rule::SplitCarry));
    assert_no_forgery(&set, &checked_run(&program, &set, &random_input(3, 200, false), UNLIMITED), 2);
}

#[test]
fn a_gate_of_a_cell_that_is_no_bit_is_rejected_and_can_be_forged() {
    let trained = wired(MIXING);
    let is_boolean = |zero: &optiprof_chip::Polynomial| zero.linear == 0.into() && zero.products.len() == 1;
    trained.assert_rejected("may be no bit", |chip| {
        let is_bit = |relation: &_| matches!(relation, optiprof_chip::Relation::Range { bits: 1, .. });
        let bits = chip.derivation.relations.iter_mut().filter(|relation| is_bit(&relation.1));
        bits.for_each(|relation| relation.1 = optiprof_chip::Relation::Zero(Default::default()));
    });
    let (mut chip, honest) = (trained.busiest().0.clone(), trained.busiest().1);
    chip.circuit.constraints.retain(|zero| is_boolean(zero) || zero.cubes.is_empty());
    assert!(forgeries(&chip, honest).next().is_some());
    trained.assert_rejected("no constraint", |damaged| damaged.circuit = chip.circuit.clone());
}

#[test]
fn wrong_gates_are_rejected() {
    let trained = wired(MIXING);
    trained.assert_rejected("no constraint ties", |chip| {
        let Some(Logic::Number { bits, .. }) = chip.derivation.logic.last_mut() else { panic!("it ends in a byte") };
        bits[0].push([Slot::VALID; 3]);
    });
    trained.assert_rejected("gates have another value", |chip| {
        let halves = chip.derivation.lemmas.iter_mut().find_map(|lemma| match lemma {
            Lemma::Halves { halves, .. } => Some(halves),
            _ => None,
        });
        halves.unwrap().swap(0, 1);
    });
}

#[test]
fn wrong_carries_are_rejected() {
    let trained = trained(SCHOOLBOOK, false, &[]);
    let last = |chip: &Chip| chip.derivation.lemmas.iter().rposition(|lemma| matches!(lemma, Lemma::Carries { .. }));
    let rejects = |reason, change: fn(&mut Lemma)| {
        trained.assert_rejected(reason, |chip| {
            let index = last(chip).unwrap();
            change(&mut chip.derivation.lemmas[index])
        })
    };
    macro_rules! changing {
        ($field:ident, $change:expr) => {
            |lemma| {
                if let Lemma::Carries { $field, .. } = lemma {
                    $change
                }
            }
        };
    }
    rejects("do not add up", changing!(value, value.constant += 1 << 32));
    rejects("do not add up", changing!(by, by[0].1 += 1));
    rejects("not the carry", changing!(carries, carries[0].wrapped = carries[1].wrapped));
    // Taken one by one, a high half and a carry could reach 2^32.
    rejects("may wrap", changing!(exact, exact[0].carries.clear()));
    rejects("no lemma gives", changing!(earlier, earlier[0].times += 1));
}

/// Dense logic, or the pieces of long sums and products, on few registers.
fn random_body(seed: u64) -> String {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let statements = (0..rng.random_range(8..40)).map(|_| {
        let ([d, e, a, b], shift) = ([(); 4].map(|()| format!("x{}", rng.random_range(1..=6))), rng.random_range(1..32));
        let number = *[-1, 1, 255, -256, rng.random_range(-2048..2048)].choose(rng).unwrap();
        let logic = ["xor", "xor", "and", "or"].choose(rng).unwrap();
        match if seed.is_multiple_of(2) { rng.random_range(0..9) } else { rng.random_range(7..17) } {
            0 | 1 => format!("srli x7, {a}, {shift}; slli x8, {a}, {}; or x7, x7, x8; {logic} {d}, {b}, x7", 32 - shift),
            2 => format!("{} {d}, {a}, {shift}", ["slli", "srli", "srai"].choose(rng).unwrap()),
            3 => format!("{logic}i {d}, {a}, {number}"),
            4..=7 => format!("{logic} {d}, {a}, {b}"),
            8 => format!("{} {d}, {a}, {b}", ["add", "add", "sub"].choose(rng).unwrap()),
            9 | 10 => format!("add x7, {d}, {a}; sltu x8, x7, {a}; add {e}, {e}, x8; addi {d}, x7, 0"),
            11 => format!("sltu x8, {d}, {a}; sub {d}, {d}, {a}; sub {e}, {e}, x8"),
            12 => format!("addi x7, {d}, {number}; sltu {e}, x7, {d}; addi {d}, x7, 0"),
            13 => format!("lui x7, {}; mulhu x8, {a}, x7; mul {d}, {a}, x7; add {e}, {e}, x8", rng.random_range(0..1 << 20)),
            14 => format!("mul x7, {a}, {b}; mulhu x8, {a}, {b}; add {d}, x7, {d}; sltu x7, {d}, x7; add {e}, x8, x7"),
            15 => format!(
                "mul x7, {a}, {b}; mulhu x8, {a}, {b}; add {d}, {d}, x7; sltu x7, {d}, x7; add {e}, {e}, x8; add {e}, {e}, x7"
            ),
            _ => format!("add x7, {a}, {b}; sltu x8, x7, {a}; add x7, {d}, {e}; add x7, x7, x8; beq x7, {d}, l{0}; sltu x8, x7, {d}; l{0}: add {e}, x8, x0; add {d}, x7, x0", rng.random::<u32>()),
        }
    });
    statements.collect::<Vec<_>>().join("\n") + "; addi x7, x0, 0; addi x8, x0, 0"
}

/// Set `OPTIPROF_PROGRAMS` for a longer search.
#[test]
fn random_logic_and_long_arithmetic_end_as_on_the_stock_vm_and_admit_no_forgery() {
    let count = std::env::var("OPTIPROF_PROGRAMS").map_or(32, |number| number.parse().unwrap());
    // A half that serves as a byte, and a cell that undoes a cancellation.
    let rare = [144, 342];
    let used = (0..count).into_par_iter().chain(rare).map(|seed| {
        let check = || {
            let program = each_pair(&random_body(seed));
            let options = Options { optimism: seed % 3 > 0, max_chips: 4, ..Options::default() };
            let set =
                train(&program, &[random_input(1, 160, seed % 5 == 0), random_input(2, 240, seed % 5 == 0)], &options);
            let run = checked_run(&program, &set, &random_input(3, 120, false), UNLIMITED);
            assert_no_forgery(&set, &run, 1);
            let wired = wired(&random_body(seed));
            assert_no_forgery(&wired.set, &wired.run, 1);
            [Trained { program, set, run }, wired]
        };
        let trained = std::panic::catch_unwind(check).unwrap_or_else(|_| panic!("seed {seed}:\n{}", random_body(seed)));
        trained.iter().any(|own| own.has(|lemma| matches!(lemma, Lemma::Wired(_) | Lemma::Carries { .. })))
    });
    assert!(used.filter(|&used| used).count() as u64 * 3 > count * 2, "too few programs use the techniques");
}
