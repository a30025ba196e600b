//! The chips that move a bundle of registers between memory and the carried state.
//!
//! Sound: a bridge sends the very cells that it receives, at the same pc and one tick later. An entry receives each
//! word from a strictly earlier time, and an exit sends it at its own. Neither assumes anything, so both always apply.

use optiprof_chip::{Bridge, Bus, Chip, Derivation, Gadget, Linear, Message, Slot, Step, cost};
use optiprof_program::Space;

use super::builder::Builder;
use super::{Settings, emit};
use crate::evidence::{Evidence, Facts, Policy};

/// For bundles of `size` registers.
pub fn bridge(kind: Bridge, size: usize, settings: Settings) -> Chip {
    let policy = Policy { facts: Facts::None, miss_price: f32::INFINITY, max_misses: 0.0 };
    let mut circuit = Builder::new(Evidence::new(Default::default(), |_| 0, policy), settings);
    let (pc, clock, enters) = (circuit.evidence.push(Step::Given), Linear::from(Slot::CLOCK), kind == Bridge::Entry);
    let (mut carried, mut words) = (Vec::new(), Vec::new());
    for _ in 0..size {
        let evidence = &mut circuit.evidence;
        let pointer = evidence.push(Step::Given);
        let [word, previous] =
            [Step::Read { space: Space::Registers, pointer, tick: 0 }, Step::Previous].map(|step| evidence.push(step));
        let bytes = [0, 8, 16, 24].map(|shift| evidence.push(Step::Bits { of: word, shift, width: 8 }));
        let register: Vec<_> = [pointer].into_iter().chain(bytes).map(Linear::from).collect();
        let time = if enters {
            let gap = evidence.push(Step::Sum(&clock - 1 - previous));
            &clock - 1 - circuit.checked(Gadget::Timestamp, gap, 0, settings.bounds.clock_bits)
        } else {
            clock.clone()
        };
        let fields = [&[(Space::Registers as i64).into()], &register[..], &[time]].concat();
        words.push(Message { bus: Bus::Memory, received: enters, fields });
        carried.extend(register);
    }
    let (received, sent) = if enters { (Vec::new(), carried) } else { (carried, Vec::new()) };
    circuit
        .messages
        .extend([state(true, [pc.into(), clock.clone()], received), state(false, [pc.into(), clock + 1], sent)]);
    circuit.messages.extend(words);
    let lowered = emit::emit(circuit, Derivation::default()).expect("a bridge has nothing that could fail");
    Chip {
        next_pc: pc,
        ticks: 1,
        planned_cost: cost::row(&lowered.circuit),
        expected_hit_rate: 1.0,
        steps: lowered.evidence.steps,
        circuit: lowered.circuit,
        derivation: lowered.derivation,
        blocks: Vec::new(),
        path: Vec::new(),
        other_sites: Vec::new(),
        bundles: Default::default(),
        pcs: Default::default(),
    }
}

/// The message with a pc and a time, and the fields of any registers that go with them.
pub(super) fn state(received: bool, step: [Linear; 2], registers: Vec<Linear>) -> Message {
    let bus = if registers.is_empty() { Bus::Execution } else { Bus::Carried };
    Message { bus, received, fields: step.into_iter().chain(registers).collect() }
}
