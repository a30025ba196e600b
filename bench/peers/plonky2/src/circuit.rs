//! The circuit for messages of one length. Its public inputs are the digest's eight words.

use std::array::from_fn;

use adapter::{INITIAL, ROUNDS};
use anyhow::Result;
use plonky2::field::types::Field;
use plonky2::gates::noop::NoopGate;
use plonky2::iop::target::Target;
use plonky2::iop::witness::{PartialWitness, WitnessWrite};
use plonky2::plonk::circuit_data::{CircuitConfig, CircuitData};
use plonky2::plonk::config::PoseidonGoldilocksConfig;

use crate::sum::Sum;
use crate::word::{Word, choice, majority, xor3};
use crate::{Builder, F};

pub struct Circuit {
    pub data: CircuitData<F, PoseidonGoldilocksConfig, 2>,
    /// The words that hold at least one byte of the message.
    pub message: Vec<Target>,
}

impl Circuit {
    pub fn new(message_bytes: usize) -> Self {
        let mut builder = Builder::new(CircuitConfig::standard_recursion_config());
        let message = builder.add_virtual_targets(message_bytes.div_ceil(4));
        let mut state = INITIAL.map(|value| Word::constant(&mut builder, value));
        for (block, padding) in adapter::blocks(&vec![0; message_bytes]).into_iter().enumerate() {
            let words = from_fn(|offset| {
                let index = 16 * block + offset;
                let padding = Word::constant(&mut builder, padding[offset]);
                let Some(&wire) = message.get(index) else { return padding };
                let padding_bits = 8 * (4 * (index + 1)).saturating_sub(message_bytes);
                message_word(&mut builder, wire, &padding.signs[..padding_bits])
            });
            state = compress(&mut builder, &state, words);
        }
        builder.register_public_inputs(&state.map(|word| word.wire));
        Self { data: builder.build(), message }
    }

    pub fn witness(&self, message: &[u8]) -> Result<PartialWitness<F>> {
        let mut witness = PartialWitness::new();
        for (&wire, &word) in self.message.iter().zip(adapter::blocks(message).as_flattened()) {
            witness.set_target(wire, F::from_canonical_u32(word))?;
        }
        Ok(witness)
    }

    /// Read from the first selector, because `build` adds rows of its own before it pads with no-ops. A row's
    /// selector is the index of its gate, and the no-op, having the lowest degree, comes first.
    pub fn rows_before_padding(&self) -> usize {
        let selector = self.data.prover_only.constants_sigmas_commitment.polynomials[0].clone().fft().values;
        let is_padded = self.data.common.gates[0].0.as_any().is::<NoopGate>();
        selector.iter().filter(|gate| !is_padded || gate.is_nonzero()).count()
    }
}

/// A wire that must be below 2^32, and whose lowest bits must be the padding's if the message ends inside it.
fn message_word(builder: &mut Builder, wire: Target, padding: &[Target]) -> Word {
    let word = Word::wrapping(builder, wire.into());
    builder.connect(word.wire, wire);
    word.signs.iter().zip(padding).for_each(|(&sign, &required)| builder.connect(sign, required));
    word
}

fn compress(builder: &mut Builder, state: &[Word; 8], block: [Word; 16]) -> [Word; 8] {
    let mut working = *state;
    for (round, (word, constant)) in schedule(builder, block).into_iter().zip(ROUNDS).enumerate() {
        let [a, b, c, d, e, f, g, h] = working;
        let sigma_e = xor3(builder, e.rotated(6), e.rotated(11), e.rotated(25));
        let sigma_a = xor3(builder, a.rotated(2), a.rotated(13), a.rotated(22));
        // One round's a and b are the next one's b and c, so two rounds share their product.
        let most = if round % 2 == 0 { majority(builder, &a, &b, &c) } else { majority(builder, &b, &c, &a) };
        let shared = h.value() + sigma_e + choice(builder, &e, &f, &g) + constant.into() + word.value();
        let shared = Sum::from(shared.wire(builder));
        let new_a = Word::wrapping(builder, shared.clone() + sigma_a + most);
        let new_e = Word::wrapping(builder, shared + d.value());
        working = [new_a, a, b, c, new_e, e, f, g];
    }
    from_fn(|index| Word::wrapping(builder, state[index].value() + working[index].value()))
}

fn schedule(builder: &mut Builder, block: [Word; 16]) -> Vec<Word> {
    let mut words = block.to_vec();
    for round in 16..ROUNDS.len() {
        let mut sigma = |word: &Word, [first, second, shift]: [usize; 3]| {
            let shifted = word.shifted(builder, shift);
            xor3(builder, shifted, word.rotated(first), word.rotated(second))
        };
        let sigmas = sigma(&words[round - 15], [7, 18, 3]) + sigma(&words[round - 2], [17, 19, 10]);
        words.push(Word::wrapping(builder, sigmas + words[round - 16].value() + words[round - 7].value()));
    }
    words
}
