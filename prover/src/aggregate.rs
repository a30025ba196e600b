//! One STARK for a whole run, through OpenVM's stock recursion. It needs only the app's verifying key.

use std::sync::Arc;

use openvm_continuations::circuit::inner::ProofsType;
use openvm_continuations::prover::ChildVkKind;
use openvm_sdk::prover::{AggProver, InternalLayerMetadata};
use openvm_sdk::types::{VerificationBaselineJson, VersionedVmStarkProof};
use openvm_stark_backend::proof::Proof;
use openvm_verify_stark_host::vk::{VerificationBaseline, VmStarkVerifyingKey};
use openvm_verify_stark_host::{VmStarkProof, verify_vm_stark_proof_decoded};
use optiprof_device::Engine;
use optiprof_program::without_panic;

use crate::pieces::public_values;
use crate::proof::verified;
use crate::{AppKey, Commitment, Error, Piece, Pieces, Protocol, SegmentLimits, openvm};

pub struct Recursion {
    prover: AggProver,
    app: AppKey,
    limits: SegmentLimits,
    pub key: StarkKey,
}

/// The verifying key of aggregated proofs, bound to one app key and one executable.
pub struct StarkKey(pub VmStarkVerifyingKey);

/// One STARK for a whole run. Its fields are the arguments of OpenVM's `EvmProver::prove_root_from_vm_stark_proof`.
#[derive(Clone)]
pub struct Aggregated {
    pub proof: VmStarkProof,
    pub metadata: InternalLayerMetadata,
}

impl Recursion {
    pub fn new(app: &AppKey, exe: Commitment, limits: &SegmentLimits) -> Self {
        let prover = AggProver::new(Arc::new(app.0.vk.clone()), Default::default(), Default::default(), None);
        let baseline = VerificationBaseline {
            app_exe_commit: exe.into(),
            memory_dimensions: app.0.memory_dimensions,
            num_user_pvs: app.0.num_user_pvs,
            app_vk_commit: prover.leaf_prover.get_vk_commit(false),
            leaf_vk_commit: prover.internal_for_leaf_prover.get_vk_commit(false),
            internal_for_leaf_vk_commit: prover.internal_recursive_prover.get_vk_commit(false),
            internal_recursive_vk_commit: prover.internal_recursive_prover.get_vk_commit(true),
            expected_def_hook_commit: None,
        };
        let key = StarkKey(VmStarkVerifyingKey { mvk: (*prover.internal_recursive_prover.get_vk()).clone(), baseline });
        Self { prover, app: app.clone(), limits: *limits, key }
    }

    /// What a verifier contract knows the VM by. It is the only commitment that chips change.
    pub fn vm_commitment(&self) -> Commitment {
        self.prover.vm_or_hook_commit().into()
    }

    /// The segments of each leaf that the pieces lack.
    pub fn missing_leaves<'a>(&self, pieces: &'a Pieces) -> Vec<&'a [Piece]> {
        let groups = |mut rest: &'a [Piece]| {
            std::iter::from_fn(move || rest.split_off(..self.limits.segments_a_leaf(&self.app, rest)))
        };
        pieces.bare_segments().flat_map(groups).collect()
    }

    /// The segments must have been verified. Our device proves it, since the SDK's own loop is tied to OpenVM's.
    pub fn leaf(&self, segments: &[Piece]) -> Result<Piece, Error> {
        let proofs = Vec::from_iter(segments.iter().map(|segment| segment.proof.clone()));
        let proof = self.prover.leaf_prover.agg_prove_no_def::<Engine>(&proofs, ChildVkKind::App).map_err(openvm)?;
        let (first, last) = (&segments[0], &segments[segments.len() - 1]);
        let instructions = first.instructions.start..last.instructions.end;
        Ok(Piece { instructions, proof, public_values: last.public_values.clone() })
    }

    /// Whether OpenVM's verifier accepts it as a leaf of this VM.
    pub fn accepts_leaf(&self, leaf: &Piece) -> bool {
        leaf.is_accepted_by(&self.prover.leaf_prover.get_vk())
    }

    /// How many proofs each layer over so many leaves has.
    pub fn layers(&self, leaves: usize) -> Vec<usize> {
        let (mut layers, group) = (Vec::<usize>::new(), self.prover.agg_tree_config.num_children_internal);
        // The last layer has a single child, as the SDK's has, which gives every proof one shape.
        while layers.len() < 3 || layers[layers.len() - 2] > 1 {
            layers.push(layers.last().unwrap_or(&leaves).div_ceil(group));
        }
        layers
    }

    /// Makes one STARK of all of a run's leaves, in order. `progress` hears of each proof.
    pub fn join(&self, leaves: Vec<Piece>, progress: &dyn Fn(u64)) -> Result<Aggregated, Error> {
        let AggProver { internal_for_leaf_prover, internal_recursive_prover, agg_tree_config, .. } = &self.prover;
        let (layers, user_pvs_proof) = (self.layers(leaves.len()), public_values(&leaves)?);
        let mut proofs = Vec::from_iter(leaves.into_iter().map(|leaf| leaf.proof));
        for layer in 0..layers.len() {
            let prove = |children: &[Proof<Protocol>]| match layer {
                0 => internal_for_leaf_prover.agg_prove_no_def::<Engine>(children, ChildVkKind::Standard),
                1 => internal_recursive_prover.agg_prove_no_def::<Engine>(children, ChildVkKind::Standard),
                _ => internal_recursive_prover.agg_prove_no_def::<Engine>(children, ChildVkKind::RecursiveSelf),
            };
            let groups = proofs.chunks(agg_tree_config.num_children_internal);
            // The recursion may panic on leaves that each verify, and yet do not follow one another.
            let proved = without_panic(|| groups.map(prove).inspect(|_| progress(1)).collect::<Result<_, _>>());
            proofs = proved.map_err(Error::OpenVm)?.map_err(openvm)?;
        }
        Ok(Aggregated {
            proof: VmStarkProof { inner: proofs.remove(0), user_pvs_proof, deferral_merkle_proofs: None },
            metadata: InternalLayerMetadata {
                internal_recursive_layer: layers.len() as u32 - 1,
                internal_node_idx: layers.iter().sum::<usize>() as u32 - 1,
                proofs_type: ProofsType::Vm,
            },
        })
    }
}

impl Aggregated {
    /// In the form that is stored.
    pub fn versioned(&self) -> Result<VersionedVmStarkProof, Error> {
        VersionedVmStarkProof::new(self.proof.clone()).map_err(openvm)
    }
}

impl StarkKey {
    /// Returns the public values.
    pub fn verify(&self, proof: &VersionedVmStarkProof) -> Result<Vec<u8>, Error> {
        verified(|| {
            let proof = VmStarkProof::try_from(proof.clone()).map_err(|error| error.to_string())?;
            verify_vm_stark_proof_decoded(&self.0, &proof).map_err(|error| error.to_string())?;
            Ok(proof.user_pvs_proof.public_values)
        })
    }

    pub fn belongs_to(&self, app: &AppKey, exe: Commitment) -> bool {
        Commitment::from(self.0.baseline.app_exe_commit) == exe
            && self.0.baseline.app_vk_commit.vk_pre_hash == app.0.vk.pre_hash
    }

    /// The recursion's key and the app's baseline, as `cargo openvm verify stark` takes them.
    pub fn to_bytes(&self) -> [Vec<u8>; 2] {
        let baseline = VerificationBaselineJson::from(self.0.baseline.clone());
        let key = bitcode::serialize(&self.0.mvk).expect("a key is plain data");
        [key, serde_json::to_vec_pretty(&baseline).expect("a baseline is plain data")]
    }

    /// An error says which of the two is at fault.
    pub fn from_bytes([key, baseline]: [&[u8]; 2]) -> Result<Self, (usize, String)> {
        let mvk = bitcode::deserialize(key).map_err(|_| (0, "it is cut short, or is not a key".to_owned()))?;
        let baseline: VerificationBaselineJson =
            serde_json::from_slice(baseline).map_err(|error| (1, error.to_string()))?;
        Ok(Self(VmStarkVerifyingKey { mvk, baseline: baseline.into() }))
    }
}
