//! Shapes of whole blocks: all the paths in the trace that are like a given one.

use optiprof_program::BlockId;
use rustc_hash::FxHashMap;

use super::Cover;
use crate::likeness::Likeness;
use crate::trace::{Position, Sample, Trace};

/// Whole paths are mostly copies that the compiler made, which keep their layout.
const LIKENESSES: [Likeness; 2] = [Likeness::Layout, Likeness::Registers];
/// A site that is seen less often does not pay for being pinned.
const MIN_RUNS: usize = 2;

pub struct Families<'a> {
    trace: &'a Trace<'a>,
    /// For each of [`LIKENESSES`]: the digest of each block, and the blocks with each digest.
    digests: [Vec<u64>; 2],
    alike: [FxHashMap<u64, Vec<BlockId>>; 2],
    /// The trace, with the first of its copies for each block.
    texts: [Vec<u32>; 2],
}

/// A path's family, before it is looked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name {
    level: usize,
    digest: u64,
}

impl<'a> Families<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let digests = LIKENESSES
            .map(|likeness| Vec::from_iter(trace.blocks.all().iter().map(|block| likeness.digest(&block.items))));
        let alike = digests.each_ref().map(|digests| {
            let mut alike = FxHashMap::<_, Vec<_>>::default();
            digests.iter().zip(0..).for_each(|(&digest, id)| alike.entry(digest).or_default().push(BlockId(id)));
            alike
        });
        let texts = [0, 1].map(|level| {
            let firsts: Vec<_> = digests[level].iter().map(|digest| alike[level][digest][0].0).collect();
            trace.ids.iter().map(|id| firsts[id.0 as usize]).collect()
        });
        Self { trace, digests, alike, texts }
    }

    fn copies(&self, level: usize, block: BlockId) -> &[BlockId] {
        &self.alike[level][&self.digests[level][block.0 as usize]]
    }

    /// The families in which the path may not be alone.
    pub fn names<'b>(&'b self, blocks: &'b [BlockId]) -> impl Iterator<Item = Name> + 'b {
        let levels = (0..LIKENESSES.len()).filter(|&level| blocks.iter().any(|&id| self.copies(level, id).len() > 1));
        levels.map(|level| Name { level, digest: LIKENESSES[level].digest(self.trace.items(blocks)) })
    }

    /// The family of the path, with every run of it, unless it has only one site.
    pub fn find(&self, Name { level, .. }: Name, blocks: &[BlockId]) -> Option<(Cover, Vec<Sample>)> {
        let (trace, wanted) = (self.trace, Vec::from_iter(blocks.iter().map(|&id| self.copies(level, id)[0].0)));
        let runs = |id: BlockId| self.copies(level, id).iter().map(|&copy| trace.positions(copy));
        let rarest = (0..blocks.len()).min_by_key(|&index| runs(blocks[index]).map(<[_]>::len).sum::<usize>())?;
        let mut found = FxHashMap::<&[BlockId], Vec<Position>>::default();
        for start in runs(blocks[rarest]).flatten().filter_map(|position| position.checked_sub(rarest as Position)) {
            let span = start as usize..start as usize + blocks.len();
            let is_alike = self.texts[level].get(span.clone()) == Some(&wanted);
            if is_alike && span.end <= trace.windows[trace.window(start) as usize].end {
                found.entry(&trace.ids[span]).or_default().push(start);
            }
        }
        let mut found: Vec<_> = found.into_iter().filter(|(_, runs)| runs.len() >= MIN_RUNS).collect();
        (found.len() > 1).then_some(())?;
        let tokens = |ids| LIKENESSES[level].tokens(trace.items(ids));
        let own: Vec<_> = tokens(blocks).collect();
        found.retain(|(ids, _)| tokens(ids).eq(own.iter().copied()));
        found.sort_by_key(|&(ids, ref runs)| (std::cmp::Reverse(runs.len()), ids));
        let samples = found
            .iter()
            .zip(0..)
            .flat_map(|((_, runs), site)| runs.iter().map(move |&position| Sample::at(position, site)));
        let mut samples: Vec<_> = samples.collect();
        samples.sort_unstable();
        let cover = Cover { sites: found.iter().map(|(ids, _)| ids.to_vec()).collect(), is_tile: false };
        (found.len() > 1).then_some((cover, samples))
    }
}
