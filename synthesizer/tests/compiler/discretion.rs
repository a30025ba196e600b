//! Chips are published, so they hold no byte of a training input.

use optiprof_chip::{Bus, ChipSet, Step};
use optiprof_program::{Input, Program};
use optiprof_synthesizer::Options;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::guests;
use crate::harness::{each_pair, train, words};

/// The same secret in every run and every row, so that it is as constant as it can be.
fn trained_on(secret: u32, public_inputs: bool) -> ChipSet {
    let program = each_pair("xor x3, x1, x2; add x4, x1, x2; sw x1, 0(x21); srli x5, x1, 3; mul x6, x1, x2");
    let input = |count: u32| words((0..count).flat_map(|index| [secret, index.wrapping_mul(0x9e37_79b1)]));
    train(&program, &[input(300), input(500)], &Options { public_inputs, ..Options::default() })
}

fn mentions(set: &ChipSet, byte: i64) -> bool {
    let constants = set.chips.iter().flat_map(|chip| {
        let in_steps =
            chip.steps.iter().filter_map(|step| if let Step::Sum(sum) = step { Some(sum.constant) } else { None });
        chip.circuit.linears().map(|linear| linear.constant).chain(in_steps)
    });
    constants.into_iter().any(|constant| constant.abs() == byte)
}

#[test]
fn a_zero_result_does_not_give_its_operand_away() {
    for body in ["addi x3, x1, -155", "addi x3, x1, -156", "xori x3, x1, 155", "xori x4, x1, 155; sltiu x3, x4, 1"] {
        let input = |count: u32| words((0..count).flat_map(|index| [155, index]));
        let set = train(&each_pair(body), &[input(300), input(500)], &Options::default());
        let memory =
            set.chips.iter().flat_map(|chip| &chip.circuit.messages).filter(|message| message.bus == Bus::Memory);
        assert!(memory.flat_map(|message| &message.fields).all(|field| field.as_constant() != Some(155)), "{body}");
    }
}

#[test]
fn a_constant_secret_stays_out_unless_inputs_are_public() {
    let (private, public) = (trained_on(0xd3b5_a79b, false), trained_on(0xd3b5_a79b, true));
    for byte in [0xd3, 0xb5, 0xa7, 0x9b] {
        assert_eq!([&private, &public].map(|set| mentions(set, byte)), [false, true], "{byte:#x}");
    }
}

/// Inputs made of `records`, each of which is the 32-byte secret and then `length` bytes that vary.
fn sharing(seed: u64, length: usize, records: &[usize]) -> Vec<Input> {
    let (mut secret, mut rng) = (ChaCha8Rng::seed_from_u64(seed).random::<[u8; 32]>(), ChaCha8Rng::seed_from_u64(0));
    // In one secret each word starts with a byte that a loop's counter also takes.
    secret.iter_mut().step_by(4).filter(|_| seed == 1).for_each(|byte| *byte = 0x30);
    let input = |&records: &usize| {
        let record = |_| [secret.to_vec(), (0..length).map(|_| rng.random()).collect()].concat();
        Input::from_bytes("", &(0..records).flat_map(record).collect::<Vec<_>>())
    };
    records.iter().map(input).collect()
}

/// The key follows from the chips and the program, so where chips say nothing of the secret, neither does it.
fn tells_secrets_apart(program: &Program, length: usize, records: &[usize], public_inputs: bool) -> bool {
    let options = Options { public_inputs, ..Options::default() };
    let [first, second] = [1, 2].map(|secret| train(program, &sharing(secret, length, records), &options));
    assert!(!first.chips.is_empty());
    first != second
}

#[test]
fn chips_are_the_same_whatever_the_shared_secret() {
    // Sums, differences, comparisons, products and table look-ups on the secret alone, and mixed with what varies.
    let round = |word: u32| {
        format!(
            "lw x4, {0}(x20); add x5, x1, x4; sub x6, x2, x4; sltu x7, x5, x6; mulhu x8, x5, x4; xor x1, x5, x8
             srli x8, x6, 7; add x2, x8, x7; lbu x9, {0}(x20); add x9, x9, x21; lbu x9, 0(x9); sw x1, {1}(x21)",
            4 * word,
            512 + 4 * word
        )
    };
    let rounds: Vec<_> = (2..8).map(round).collect();
    let program = each_pair(&format!("{}; lw x3, 32(x20); add x3, x3, x1; addi x20, x20, 32", rounds.join(";")));
    assert_eq!([false, true].map(|public| tells_secrets_apart(&program, 8, &[60, 80, 100], public)), [false, true]);
}

#[test]
fn a_hash_of_keyed_blocks_says_nothing_of_the_key() {
    let program = guests::program("sha256");
    assert!(!tells_secrets_apart(&program, 32, &[30, 40, 50], false));
    // Here the paths that copy the key copy other words as often.
    assert!(!tells_secrets_apart(&program, 8, &[1; 60], false));
}
