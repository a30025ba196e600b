//! From segments to leaves, and from leaves to one STARK.

use openvm_sdk::types::VersionedVmStarkProof;
use optiprof_prover::{Aggregated, Pieces, Recursion};

use crate::kept::Kept;
use crate::{Error, Listener, Progress, Stage};

/// Gives every segment a leaf. The segments must have been verified, and have no gaps. The stage counts `later` steps too,
/// for the leaves that there will be.
pub fn add_leaves(
    recursion: &Recursion,
    pieces: &mut Pieces,
    kept: Option<&Kept>,
    later: impl FnOnce(usize) -> usize,
    listener: Listener,
) -> Result<(), Error> {
    // The recursion would panic on a leaf that does not verify.
    pieces.leaves.retain(|leaf| recursion.accepts_leaf(leaf));
    pieces.fit_leaves();
    let groups = recursion.missing_leaves(pieces);
    let steps = groups.len() + later(groups.len() + pieces.leaves.len());
    listener(Progress::Stage(Stage::Aggregating, Some(steps as u64)));
    let mut leaves = Vec::new();
    for segments in groups {
        let leaf = recursion.leaf(segments)?;
        kept.inspect(|kept| kept.add_leaf(&leaf, listener));
        leaves.push(leaf);
        listener(Progress::Advance(1));
    }
    pieces.leaves.append(&mut leaves);
    pieces.fit_leaves();
    Ok(())
}

/// Of a whole run. It gives the verified result in the form that is stored too.
pub fn aggregate(
    recursion: &Recursion,
    mut pieces: Pieces,
    kept: Option<&Kept>,
    listener: Listener,
) -> Result<(Aggregated, VersionedVmStarkProof), Error> {
    add_leaves(recursion, &mut pieces, kept, |leaves| recursion.layers(leaves).iter().sum(), listener)?;
    let aggregated = recursion.join(pieces.leaves, &|proofs| listener(Progress::Advance(proofs)))?;
    let stored = aggregated.versioned()?;
    recursion.key.verify(&stored)?;
    Ok((aggregated, stored))
}
