//! Proofs of stretches of one run.
//!
//! The state at an instruction follows from the program and the input alone. So any pieces of a run fit together where
//! one ends and the next begins, whoever proved them and wherever their segments ended.

use std::ops::Range;

use openvm_circuit::arch::ContinuationVmProof;
use openvm_circuit::system::memory::CHUNK;
use openvm_circuit::system::memory::merkle::public_values::UserPublicValuesProof;
use openvm_stark_backend::StarkEngine;
use openvm_stark_backend::keygen::types::MultiStarkVerifyingKey;
use openvm_stark_backend::proof::Proof;
use optiprof_program::{F, without_panic};
use serde::{Deserialize, Serialize};

use crate::proof::segment_sizes;
use crate::{AppKey, AppProof, Engine, Error, Protocol, Sizes};

/// The proof of a segment, or a leaf proof of some segments.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    pub instructions: Range<u64>,
    pub(crate) proof: Proof<Protocol>,
    /// Only the piece with which the guest ends has them.
    pub(crate) public_values: Option<UserPublicValuesProof<CHUNK, F>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pieces {
    pub segments: Vec<Piece>,
    pub leaves: Vec<Piece>,
}

impl Piece {
    /// Whether OpenVM's verifier accepts it as a segment. That says nothing of its place in a run.
    pub fn is_segment_under(&self, key: &AppKey) -> bool {
        self.is_accepted_by(&key.0.vk)
    }

    pub(crate) fn is_accepted_by(&self, key: &MultiStarkVerifyingKey<Protocol>) -> bool {
        without_panic(|| Engine::new(key.inner.params.clone()).verify(key, &self.proof).is_ok()) == Ok(true)
    }
}

impl Pieces {
    /// Those of a proof whose instructions are not known. Each segment stands for one.
    pub fn of(AppProof(proof): AppProof) -> Self {
        let piece = |(proof, index)| Piece { instructions: index..index + 1, proof, public_values: None };
        let mut segments = Vec::from_iter(proof.per_segment.into_iter().zip(0..).map(piece));
        segments.last_mut().into_iter().for_each(|last| last.public_values = Some(proof.user_public_values.clone()));
        Self { segments, leaves: Vec::new() }
    }

    /// The segments must be all of a run's, in order.
    pub fn app_proof(&self) -> Result<AppProof, Error> {
        let per_segment = self.segments.iter().map(|segment| segment.proof.clone()).collect();
        Ok(AppProof(ContinuationVmProof { per_segment, user_public_values: public_values(&self.segments)? }))
    }

    /// What the segments commit to, padding included.
    pub fn sizes(&self, key: &AppKey) -> Sizes {
        self.segments.iter().map(|segment| segment_sizes(&segment.proof, key)).sum()
    }

    pub fn append(&mut self, mut other: Self) {
        self.segments.append(&mut other.segments);
        self.leaves.append(&mut other.leaves);
    }

    /// Puts the segments in order, without those that leave `span` or overlap an earlier one. Returns what they lack.
    pub fn gaps(&mut self, span: &Range<u64>) -> Vec<Range<u64>> {
        keep_apart(&mut self.segments, span);
        let starts = [span.start].into_iter().chain(self.segments.iter().map(|segment| segment.instructions.end));
        let ends = self.segments.iter().map(|segment| segment.instructions.start).chain([span.end]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
    }

    /// Puts the leaves in order, without those that overlap an earlier one or that begin or end within a segment. The
    /// segments must have no gaps.
    pub fn fit_leaves(&mut self) {
        let Self { segments, leaves } = self;
        let has = |edge: fn(&Piece) -> u64, leaf: &Piece| segments.binary_search_by_key(&edge(leaf), edge).is_ok();
        leaves.retain(|leaf| has(|piece| piece.instructions.start, leaf) && has(|piece| piece.instructions.end, leaf));
        keep_apart(leaves, &(0..u64::MAX));
    }

    /// The runs of segments that are in no leaf.
    pub fn bare_segments(&self) -> impl Iterator<Item = &[Piece]> {
        let is_bare =
            |segment: &Piece| self.leaves.iter().all(|leaf| !leaf.instructions.contains(&segment.instructions.start));
        self.segments.split(move |segment| !is_bare(segment)).filter(|run| !run.is_empty())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        bitcode::serialize(self).expect("proofs are plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bitcode::deserialize(bytes).ok()
    }
}

fn keep_apart(pieces: &mut Vec<Piece>, span: &Range<u64>) {
    pieces.sort_by_key(|piece| (piece.instructions.start, std::cmp::Reverse(piece.instructions.end)));
    let mut reached = span.start;
    pieces.retain(|Piece { instructions: Range { start, end }, .. }| {
        let fits = reached <= *start && start < end && *end <= span.end;
        reached = if fits { *end } else { reached };
        fits
    });
}

pub(crate) fn public_values(pieces: &[Piece]) -> Result<UserPublicValuesProof<CHUNK, F>, Error> {
    let last = pieces.last().and_then(|last| last.public_values.clone());
    last.ok_or_else(|| Error::Rejected("the guest does not end in it".to_owned()))
}
