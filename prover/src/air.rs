//! The AIRs that optiprof adds: one for each chip, the pin, and the table of sites.

use std::sync::Arc;

use openvm_stark_backend::interaction::{BusIndex, InteractionBuilder};
use openvm_stark_backend::{AirRef, BaseAirWithPublicValues, PartitionedBaseAir};
use optiprof_chip::outline::Buses;
use optiprof_chip::{Bus, ChipSet, Circuit, Linear, Slot};
use optiprof_program::{F, Program};
use p3_air::{Air, BaseAir, PairBuilder};
use p3_field::{Algebra, PrimeCharacteristicRing};
use p3_matrix::{Matrix, dense::RowMajorMatrix};

use crate::Protocol;

/// Every count here is 0, 1 or -1, which the verifier relies on to rule out overflow.
const COUNT_WEIGHT: u32 = 1;

/// Ours alone: OpenVM numbers its buses from 0, and has a few dozen.
pub const SITES_BUS: BusIndex = 1000;
pub const CARRIED_BUS: BusIndex = 1001;

struct ChipAir {
    /// What goes before the row's fields in its lookup of a site, and how long that message is.
    number: usize,
    site_fields: usize,
    circuit: Circuit,
    buses: Buses,
}

/// Sends each row of a table that is part of the key, as often as its one column says.
struct TableAir {
    table: RowMajorMatrix<F>,
    bus: BusIndex,
    role: TableRole,
}

enum TableRole {
    /// Chips do not read the program, so without more their key would prove wrong results for another one. This
    /// required AIR looks up every fused instruction on the program bus.
    Pin,
    /// Answers the lookups of shapes, with negative counts. Those need no bound, since the lookups have one.
    Sites,
}

pub fn table_height(rows: usize) -> usize {
    if rows == 0 { 0 } else { rows.next_power_of_two().max(16) }
}

/// The first row is repeated up to the table's height.
fn padded<T: Clone>(mut rows: Vec<T>) -> Vec<T> {
    if let Some(first) = rows.first().cloned() {
        rows.resize(table_height(rows.len()), first);
    }
    rows
}

/// The pc of each row of the pin.
pub fn pin_rows(set: &ChipSet) -> Vec<u32> {
    padded(set.pinned_pcs().into_iter().collect())
}

pub fn site_rows(set: &ChipSet) -> Vec<Vec<u32>> {
    padded(set.site_table())
}

/// The chips in order, the pin and the table of sites. A table with no rows is left out.
pub fn added_airs(program: &Program, set: &ChipSet, buses: Buses) -> Vec<AirRef<Protocol>> {
    let site_fields = set.site_table_width();
    let chips = set.chips.iter().enumerate().map(|(number, chip)| {
        Arc::new(ChipAir { number, site_fields, circuit: chip.circuit.clone(), buses }) as AirRef<_>
    });
    let row = |pc: u32| program.bus_row(pc).expect("chips are made of the program's instructions");
    let tables = [
        (TableRole::Pin, buses.program, Program::BUS_FIELDS, pin_rows(set).into_iter().flat_map(row).collect()),
        (TableRole::Sites, buses.sites, site_fields, site_rows(set).concat()),
    ];
    let tables = tables.into_iter().filter(|table| !Vec::is_empty(&table.3)).map(|(role, bus, width, cells)| {
        let table = RowMajorMatrix::new(cells.into_iter().map(F::from_u32).collect(), width);
        Arc::new(TableAir { table, bus, role }) as AirRef<_>
    });
    chips.chain(tables).collect()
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
            let cubes = constraint
                .cubes
                .iter()
                .map(|(weight, [a, b, c])| linear(a) * linear(b) * linear(c) * F::from_i64(*weight));
            let rest = (constraint.linear != 0.into()).then(|| linear(&constraint.linear));
            builder.assert_zero(products.chain(cubes).chain(rest).reduce(|sum, part| sum + part).unwrap_or_default());
        }
        for message in &self.circuit.messages {
            let bus = self.buses.index(message.bus);
            let count = if message.received { -cell(Slot::VALID) } else { cell(Slot::VALID) };
            let mut fields: Vec<_> = message.fields.iter().map(linear).collect();
            if message.bus == Bus::Sites {
                fields.insert(0, AB::Expr::from_usize(self.number));
                fields.resize(self.site_fields, AB::Expr::ZERO);
            }
            builder.push_interaction(bus, fields, count, COUNT_WEIGHT);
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

impl BaseAirWithPublicValues<F> for TableAir {}
impl PartitionedBaseAir<F> for TableAir {}

impl BaseAir<F> for TableAir {
    fn width(&self) -> usize {
        1
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        Some(self.table.clone())
    }
}

impl<AB: InteractionBuilder<F = F> + PairBuilder> Air<AB> for TableAir {
    fn eval(&self, builder: &mut AB) {
        let count = builder.main().row_slice(0).expect("a trace has rows")[0];
        let row = builder.preprocessed().row_slice(0).expect("a table has rows").to_vec();
        let weight = match self.role {
            TableRole::Pin => {
                // The count is a column fixed to 1, because an AIR of constants alone does not verify.
                builder.assert_one(count);
                COUNT_WEIGHT
            }
            TableRole::Sites => 0,
        };
        builder.push_interaction(self.bus, row, count, weight);
    }
}
