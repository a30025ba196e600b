//! Fills a chip's trace from its records, on all cores.

use optiprof_chip::{Chip, ChipSet, Lookup, Slot};
use optiprof_program::F;
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

use crate::air::table_height;
use crate::vm::Shared;

/// Also counts the rows' lookups in the stock tables. Padding rows are zero.
pub fn fill(chip: &Chip, records: &[u32], tables: &Shared) -> RowMajorMatrix<F> {
    let (columns, record_len) = (&chip.circuit.columns, chip.record_len());
    let lookups: Vec<_> = chip.circuit.messages.iter().filter(|message| message.is_lookup()).collect();
    let mut cells = F::zero_vec((records.len() / record_len).next_power_of_two() * columns.len());
    let rows = cells.par_chunks_mut(columns.len()).zip(records.par_chunks(record_len));
    rows.for_each_init(Vec::new, |slots, (row, record)| {
        chip.witness(record, slots);
        let value = |slot: Slot| slots[slot.index()];
        row.iter_mut().zip(columns).for_each(|(cell, &slot)| *cell = F::from_i64(value(slot)));
        for lookup in lookups.iter().filter_map(|message| message.lookup(value)) {
            match lookup {
                Lookup::Range { value, bits } => tables.range.add_count(value, bits as usize),
                Lookup::Bytes(x, y) => tables.bitwise.request_range(x, y),
                Lookup::Xor(x, y) => _ = tables.bitwise.request_xor(x, y),
            }
        }
    });
    RowMajorMatrix::new(cells, columns.len())
}

/// The one column of the table of sites, if the set has that table: each row's lookups, negated.
pub fn site_counts(set: &ChipSet, records: &[Vec<u32>]) -> Option<RowMajorMatrix<F>> {
    let mut counts = Vec::new();
    for (number, chip) in set.shapes() {
        let first = counts.len();
        counts.resize(first + chip.site_count(), F::ZERO);
        records[number].chunks(chip.record_len()).for_each(|record| counts[first + record[0] as usize] -= F::ONE);
    }
    counts.resize(table_height(counts.len()), F::ZERO);
    (!counts.is_empty()).then(|| RowMajorMatrix::new_col(counts))
}
