//! The passes over a layer of gates, a page at a time. A page stays in the cache from one pass to the next.

use openvm_stark_sdk::config::baby_bear_poseidon2::EF;

use super::gate::{Ends, Gate};
use super::lanes::{Factor, Quad};
use super::leaves::Leaves;
use super::prefetch::prefetch;

pub const PAGE_GATES: usize = 32;
pub const PAGE_PAIRS: usize = PAGE_GATES / 2;
const PREFETCH_GATES: usize = 4;

pub type Page = [Gate; PAGE_GATES];

/// Computes page `index` of the layer at `level` from the leaves. `scratch` has a page for each level below.
///
/// Levels count from the bottom, and a layer has been split once more than its level says.
pub fn compute(leaves: &Leaves, level: usize, index: usize, page: &mut Page, scratch: &mut [Page]) {
    if level == 0 {
        let mut reader = leaves.reader(2 * PAGE_GATES * index);
        for gate in page {
            prefetch(gate, PREFETCH_GATES);
            *gate = Gate::over_leaves(reader.read(), reader.read());
        }
        return;
    }
    let (below, scratch) = scratch.split_first_mut().expect("there is a page for each level");
    for (half, parents) in page.chunks_mut(PAGE_PAIRS).enumerate() {
        compute(leaves, level - 1, 2 * index + half, below, scratch);
        if level == 1 { raise::<true>(below, level, parents) } else { raise::<false>(below, level, parents) }
    }
}

/// Writes the half page of `parents`, which are at `level`. Numerators at the `BOTTOM` are in the base field.
pub fn raise<const BOTTOM: bool>(children: &Page, level: usize, parents: &mut [Gate]) {
    for (parent, pair) in parents.iter_mut().zip(children.as_chunks::<2>().0) {
        prefetch(parent, PREFETCH_GATES);
        if !BOTTOM {
            prefetch(pair, PREFETCH_GATES / 2);
        }
        *parent = pair[0].narrowed::<BOTTOM>().parent(&pair[1].narrowed::<BOTTOM>(), level);
    }
}

/// The page's share in the leading coefficient of the first round. `weights` are those of its pairs of gates.
pub fn leading<const BOTTOM: bool>(page: &Page, level: usize, lambda: &Factor, weights: &[EF]) -> Ends {
    let mut leading = Quad::ZERO;
    for (pair, &weight) in page.as_chunks::<2>().0.iter().zip(weights) {
        if !BOTTOM {
            prefetch(pair, PREFETCH_GATES / 2);
        }
        let value = pair[0].narrowed::<BOTTOM>().leading(&pair[1].narrowed::<BOTTOM>(), level + 1, lambda);
        leading = leading + value * &Factor::from(weight);
    }
    Ends { leading, ..Ends::ZERO }
}

/// Binds one round's variable, and in the same pass sums the next round's polynomial.
pub struct Fold<'a> {
    /// Those of the gates that it reads.
    pub splits: usize,
    pub challenge: Factor,
    /// Given to the first fold of a layer, which batches the gates that it writes.
    pub lambda: Option<Factor>,
    /// The next round's, for each pair of folded gates.
    pub weights: &'a [EF],
}

impl Fold<'_> {
    /// Folds `page` and `next` into `page`, which is then number `index`.
    pub fn apply(&self, index: usize, page: &mut Page, next: &Page) -> Ends {
        let mut ends = Ends::ZERO;
        for (pair, &weight) in (0..PAGE_PAIRS).zip(&self.weights[index * PAGE_PAIRS..]) {
            for at in 2 * pair..2 * pair + 2 {
                let read = |at: usize| if at < PAGE_GATES { &page[at] } else { &next[at % PAGE_GATES] };
                (0..2).for_each(|side| prefetch(read((2 * at + side + PREFETCH_GATES).min(2 * PAGE_GATES - 1)), 0));
                let folded = read(2 * at).fold(read(2 * at + 1), self.splits, &self.challenge);
                page[at] = if let Some(lambda) = &self.lambda { folded.batched(lambda) } else { folded };
            }
            ends = ends + page[2 * pair].ends(&page[2 * pair + 1], self.splits + 1, &weight.into());
        }
        ends
    }
}
