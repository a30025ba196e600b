//! The AIRs that optiprof adds: one for each chip, and the pin.

use std::sync::Arc;

use openvm_stark_backend::interaction::{BusIndex, InteractionBuilder};
use openvm_stark_backend::{AirRef, BaseAirWithPublicValues, PartitionedBaseAir};
use optiprof_chip::outline::Buses;
use optiprof_chip::{ChipSet, Circuit, Linear, Slot};
use optiprof_program::{F, Program};
use p3_air::{Air, BaseAir, PairBuilder};
use p3_field::{Algebra, PrimeCharacteristicRing};
use p3_matrix::{Matrix, dense::RowMajorMatrix};

use crate::Protocol;

/// A pc, an opcode and seven operands.
pub const PIN_FIELDS: usize = 9;
/// Every count here is 0, 1 or -1, which the verifier relies on to rule out overflow.
const COUNT_WEIGHT: u32 = 1;

struct ChipAir {
    circuit: Circuit,
    buses: Buses,
}

/// Chips do not read the program, so without more their key would prove wrong results for another one. This
/// required AIR looks up every fused instruction on the program bus, from a table that is part of the key.
struct PinAir {
    table: RowMajorMatrix<F>,
    bus: BusIndex,
}

/// The pc of each row of the pin. The first is repeated up to a power of two.
pub fn pin_rows(set: &ChipSet) -> Vec<u32> {
    let mut pcs: Vec<_> = set.pinned_pcs().into_iter().collect();
    if let Some(&first) = pcs.first() {
        pcs.resize(pcs.len().next_power_of_two().max(16), first);
    }
    pcs
}

/// The chips in order and then the pin, or nothing for an empty set.
pub fn added_airs(program: &Program, set: &ChipSet, buses: Buses) -> Vec<AirRef<Protocol>> {
    let chips = set.chips.iter().map(|chip| Arc::new(ChipAir { circuit: chip.circuit.clone(), buses }) as AirRef<_>);
    let row = |pc: u32| program.bus_row(pc).expect("chips are made of the program's instructions").map(F::from_u32);
    let table = RowMajorMatrix::new(pin_rows(set).into_iter().flat_map(row).collect(), PIN_FIELDS);
    let pin = (!set.chips.is_empty()).then(|| Arc::new(PinAir { table, bus: buses.program }) as AirRef<_>);
    chips.chain(pin).collect()
}

impl BaseAirWithPublicValues<F> for ChipAir {}
impl PartitionedBaseAir<F> for ChipAir {}

impl BaseAir<F> for ChipAir {
    fn width(&self) -> usize {
        self.circuit.columns.len()
    }
}

impl<AB: InteractionBuilder<F = F>> Air<AB> for ChipAir {
    fn eval(&self, builder: &mut AB) {
        let row = builder.main().row_slice(0).expect("a trace has rows").to_vec();
        let cell = |slot: Slot| row[self.circuit.columns.binary_search(&slot).expect("every cell has a column")].into();
        let linear = |linear: &Linear| expression::<AB::Expr>(linear, cell);
        for constraint in &self.circuit.constraints {
            let products = constraint.products.iter().map(|[a, b]| linear(a) * linear(b));
            let rest = (constraint.linear != 0.into()).then(|| linear(&constraint.linear));
            builder.assert_zero(products.chain(rest).reduce(|sum, part| sum + part).unwrap_or_default());
        }
        for message in &self.circuit.messages {
            let bus = self.buses.index(message.bus);
            let count = if message.received { -cell(Slot::VALID) } else { cell(Slot::VALID) };
            builder.push_interaction(bus, message.fields.iter().map(linear), count, COUNT_WEIGHT);
        }
    }
}

/// With as few nodes as it can have, since the prover walks them for every row.
fn expression<E: Algebra<F>>(linear: &Linear, cell: impl Fn(Slot) -> E) -> E {
    let mut sum = (linear.constant != 0).then(|| E::from(F::from_i64(linear.constant)));
    let (negated, others): (Vec<_>, Vec<_>) = linear.terms.iter().copied().partition(|term| term.1 == -1);
    for (slot, coefficient) in others.into_iter().chain(negated) {
        let term = if coefficient.abs() == 1 { cell(slot) } else { cell(slot) * F::from_i64(coefficient) };
        sum = Some(match (sum, coefficient == -1) {
            (Some(sum), false) => sum + term,
            (Some(sum), true) => sum - term,
            (None, false) => term,
            (None, true) => -term,
        });
    }
    sum.unwrap_or(E::ZERO)
}

impl BaseAirWithPublicValues<F> for PinAir {}
impl PartitionedBaseAir<F> for PinAir {}

impl BaseAir<F> for PinAir {
    fn width(&self) -> usize {
        1
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        Some(self.table.clone())
    }
}

impl<AB: InteractionBuilder<F = F> + PairBuilder> Air<AB> for PinAir {
    fn eval(&self, builder: &mut AB) {
        // The count is a column fixed to 1, because an AIR of constants alone does not verify.
        let count = builder.main().row_slice(0).expect("a trace has rows")[0];
        let instruction = builder.preprocessed().row_slice(0).expect("a table has rows").to_vec();
        builder.assert_one(count);
        builder.push_interaction(self.bus, instruction, count, COUNT_WEIGHT);
    }
}
