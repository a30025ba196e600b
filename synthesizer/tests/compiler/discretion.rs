//! Chips are published, so they hold no byte of a training input.

use optiprof_chip::{Bus, ChipSet, Step};
use optiprof_synthesizer::Options;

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
