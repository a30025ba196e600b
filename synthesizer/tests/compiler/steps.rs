//! Random steps give the same values in lanes, and in a guard's code, as they do one by one.

use optiprof_chip::lanes::LANES;
use optiprof_chip::{Bus, Check, Chip, Circuit, Filler, Linear, Message, Slot, Step};
use optiprof_fallback::Guard;
use optiprof_program::{AluOp, F, P, Space, StockVm};
use optiprof_synthesizer::Options;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::{each_pair, train, witness, words};

const SITES: usize = 3;
const OPERATIONS: [AluOp; 12] = {
    use AluOp::*;
    [Add, Sub, Xor, Or, And, Sll, Srl, Sra, Sltu, Mul, Mulhu, Div]
};

fn number(rng: &mut ChaCha8Rng) -> i64 {
    let numbers = [0, 1, -1, 31, P, 1 << 30, 1 << 32, i64::MIN, rng.random_range(-300..300), rng.random()];
    *numbers.choose(rng).unwrap()
}

/// The chip with other steps, which read two registers, and with half of them as columns.
fn with_random_steps(chip: &Chip, rng: &mut ChaCha8Rng) -> Chip {
    let mut steps = vec![Step::Constant(1), Step::Clock];
    for pointer in [4, 8] {
        let read = Step::Read { space: Space::Registers, pointer: Slot(steps.len() as u32), tick: 0 };
        steps.extend([Step::Constant(pointer), read, Step::Previous]);
    }
    for index in steps.len() as u32..60 {
        let [a, b, c, d] = [(); 4].map(|()| Slot(rng.random_range(0..index)));
        steps.push(match rng.random_range(0..16) {
            0 | 1 => Step::Constant(number(rng)),
            2..=5 => Step::Alu(*OPERATIONS.choose(rng).unwrap(), a, b),
            6 => Step::Bits { of: a, shift: rng.random_range(0..40), width: rng.random_range(0..40) },
            7 => Step::Floor { of: a, shift: rng.random_range(0..63) },
            8 | 9 => {
                let terms = [a, b, c, d][rng.random_range(0..4)..].iter().map(|&slot| (slot, number(rng))).collect();
                Step::Sum(Linear { terms, constant: number(rng) })
            }
            10 => Step::Product(a, b),
            11 => Step::Inverse(a),
            12 => Step::Pack([a, b, c, d]),
            13 => Step::Select { flag: a, yes: b, no: c },
            14 => Step::Pick { address: d, options: [a, b, c, a] },
            _ => Step::Parameter((0..SITES).map(|_| number(rng)).collect()),
        });
    }
    let columns = (0..60).filter(|&index| index == 0 || rng.random()).map(Slot).collect();
    Chip { steps, circuit: Circuit { columns, ..Circuit::default() }, ..chip.clone() }
}

fn some_chip() -> Chip {
    train(&each_pair("add x3, x1, x2"), &[words(0..400)], &Options::default()).chips.remove(0)
}

#[test]
fn lanes_fill_the_rows_and_count_the_lookups_of_the_witness() {
    let (model, mut rng) = (some_chip(), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..300 {
        let mut chip = with_random_steps(&model, &mut rng);
        let columns = chip.circuit.columns.clone();
        let [x, y] = [(); 2].map(|()| Linear::from(*columns.choose(&mut rng).unwrap()));
        let fields = [(Bus::Range, vec![-x.clone() + 9, 17.into()]), (Bus::Bitwise, vec![x, y, 0.into(), 0.into()])];
        chip.circuit.messages = fields.map(|(bus, fields)| Message { bus, received: false, fields }).to_vec();
        let (height, length) = (rng.random_range(1..3 * LANES), chip.record_len());
        let field =
            |index| if index % length == 0 { rng.random_range(0..SITES as u32) } else { number(&mut rng) as u32 };
        let records: Vec<_> = (0..height * length).map(field).collect();

        let (mut cells, mut lookups) = (Vec::new(), Vec::new());
        for record in records.chunks(length) {
            let slots = witness(&chip, record);
            let value = |slot: Slot| slots[slot.index()].rem_euclid(P);
            cells.extend(columns.iter().map(|&slot| F::new(value(slot) as u32)));
            lookups.extend(chip.circuit.messages.iter().filter_map(|message| message.lookup(value)));
        }
        for batch in [1, LANES] {
            let (mut rows, mut left) = (vec![F::default(); cells.len()], lookups.clone());
            Filler::new(&chip.steps, &chip.circuit).fill(&records, &mut rows, batch, |lookup| {
                left.swap_remove(left.iter().position(|&other| other == lookup).unwrap());
            });
            assert!(rows == cells && left.is_empty(), "{:?}", chip.steps);
        }
    }
}

/// Runs a row of a chip that reads two registers, on these words. The guard and the witness must agree on it.
fn guard_holds(chip: &Chip, vm: &mut StockVm, site: usize, registers: [u32; 2]) -> bool {
    let mut record = vec![site as u32, vm.state.memory.timestamp];
    for (pointer, word) in [4, 8].into_iter().zip(registers) {
        vm.set_word(Space::Registers, pointer, word);
        vm.stamp(Space::Registers, pointer, 0);
        record.extend([word, 0]);
    }
    let (slots, mut records) = (witness(chip, &record), Vec::new());
    let fails = |step: &Step| matches!(step, Step::Require { zero, .. } if slots[zero.index()] != 0);
    let holds = Guard::new(chip, 1 << 20).try_row(vm, site, &mut records);
    assert_eq!(holds, !chip.steps.iter().any(fails), "{:?}", chip.steps);
    assert!(!holds || (vm.state.pc(), records) == (slots[chip.next_pc.index()] as u32, record), "{:?}", chip.steps);
    holds
}

#[test]
fn a_guard_decides_as_the_witness_does() {
    let (model, mut rng, program) = (some_chip(), ChaCha8Rng::seed_from_u64(2), each_pair("add x3, x1, x2"));
    let (mut vm, mut outcomes) = (StockVm::new(&program, &words([])), [0; 2]);
    for _ in 0..3000 {
        let mut chip = with_random_steps(&model, &mut rng);
        let [zero, result] = [(); 2].map(|()| Slot(rng.random_range(30..60)));
        let shift = rng.random_range(0..2) * 32;
        chip.steps.extend([Step::Require { zero, check: Check::Domain }, Step::Floor { of: result, shift }]);
        chip.next_pc = Slot(61);
        let registers = [(); 2].map(|()| if rng.random() { rng.random() } else { number(&mut rng) as u32 });
        outcomes[usize::from(guard_holds(&chip, &mut vm, rng.random_range(0..SITES), registers))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}

/// A guard merges the tests of a word's bytes, and joins neighbouring bytes in a sum.
#[test]
fn a_guard_decides_about_bytes_as_the_witness_does() {
    let (model, mut rng, program) = (some_chip(), ChaCha8Rng::seed_from_u64(3), each_pair("add x3, x1, x2"));
    let (mut vm, mut outcomes) = (StockVm::new(&program, &words([])), [0; 2]);
    let sums: [&[i64]; 6] = [&[1], &[1, -1], &[-1, 1], &[1, 256], &[-1, -256, 1], &[1, 256, 1 << 16, -1]];
    for _ in 0..5000 {
        let mut chip = with_random_steps(&model, &mut rng);
        chip.steps.truncate(8);
        let byte = |index: u32| Step::Bits { of: Slot(3 + index / 4 * 3), shift: index % 4 * 8, width: 8 };
        chip.steps.extend((0..8).map(byte));
        for test in 0..3 {
            let (first, stride) = (rng.random_range(0..8), *[1, 1, 3, 4].choose(&mut rng).unwrap());
            let bytes = (0..).map(|index| Slot(8 + (first + stride * index) % 8));
            let terms = bytes.zip(sums.choose(&mut rng).unwrap().iter().copied()).collect();
            chip.next_pc = Slot(chip.steps.len() as u32);
            chip.steps.push(Step::Sum(Linear { terms, constant: -i64::from(rng.random_ratio(1, 8)) }));
            chip.steps.extend((test < 2).then_some(Step::Require { zero: chip.next_pc, check: Check::Domain }));
        }
        let word = |()| u32::from_le_bytes([(); 4].map(|()| *[0, 0, 0, 1, 255].choose(&mut rng).unwrap()));
        outcomes[usize::from(guard_holds(&chip, &mut vm, 0, [(); 2].map(word)))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}
