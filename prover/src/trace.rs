//! Fills the chips' traces from their records, on all cores.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use optiprof_chip::{Chip, ChipSet, Filler, Lookup};
use optiprof_program::F;
use p3_field::PrimeCharacteristicRing;
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

use crate::air::table_height;
use crate::vm::Shared;

/// The rows that a thread takes at a time.
const CHUNK: usize = 256;

/// A trace for each chip that has records, filled `batch` rows at a time. Also counts their lookups in the stock
/// tables. Padding rows are zero.
pub fn fill(set: &ChipSet, records: &[Vec<u32>], batch: usize, tables: &Shared) -> Vec<(usize, RowMajorMatrix<F>)> {
    // Each thread counts by itself, so that a lookup takes no atomic operation.
    let counts: Vec<_> = (0..rayon::current_num_threads()).map(|_| Mutex::new(None)).collect();
    let trace = |chip: &Chip, records: &[u32]| {
        let (filler, width, record_len) =
            (Filler::new(&chip.steps, &chip.circuit), chip.circuit.columns.len(), chip.record_len());
        let height = records.len() / record_len;
        let mut cells = F::zero_vec(height.next_power_of_two() * width);
        let chunks = cells[..height * width].par_chunks_mut(CHUNK * width).zip(records.par_chunks(CHUNK * record_len));
        chunks.for_each(|(rows, records)| {
            let mut own = counts[rayon::current_thread_index().unwrap_or_default()].lock().expect("no thread panics");
            let own = own.get_or_insert_with(|| shared_counts(tables).map(|table| vec![0u32; table.len()]));
            filler.fill(records, rows, batch, |lookup| {
                let (table, row) = place(lookup);
                own[table][row] += 1;
            });
        });
        RowMajorMatrix::new(cells, width)
    };
    let used = set.chips.par_iter().zip(records).enumerate().filter(|(_, (_, records))| !records.is_empty());
    let traces = used.map(|(index, (chip, records))| (index, trace(chip, records))).collect();
    for own in counts.into_iter().filter_map(|own| own.into_inner().expect("no thread panics")) {
        let rows = shared_counts(tables).into_iter().flatten().zip(own.into_iter().flatten());
        rows.filter(|row| row.1 > 0).for_each(|(shared, count)| _ = shared.fetch_add(count, Ordering::Relaxed));
    }
    traces
}

fn shared_counts(tables: &Shared) -> [&[AtomicU32]; 3] {
    [&tables.range.count, &tables.bitwise.count_range, &tables.bitwise.count_xor]
}

/// Which of [`shared_counts`] has the lookup, and where OpenVM keeps it there.
#[inline(always)]
fn place(lookup: Lookup) -> (usize, usize) {
    match lookup {
        Lookup::Range { value, bits } => (0, (1 << bits) - 1 + value as usize),
        Lookup::Bytes(x, y) => (1, (x << 8 | y) as usize),
        Lookup::Xor(x, y) => (2, (x << 8 | y) as usize),
    }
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
