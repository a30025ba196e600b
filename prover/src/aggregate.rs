//! One STARK for a whole run, through OpenVM's stock recursion. It needs only the app's verifying key.

use std::sync::Arc;

use openvm_continuations::prover::{ChildVkKind, InnerCpuProver};
use openvm_sdk::config::AggregationTreeConfig;
use openvm_sdk::prover::AggProver;
use openvm_sdk::types::{VerificationBaselineJson, VersionedVmStarkProof};
use openvm_stark_backend::proof::Proof;
use openvm_verify_stark_host::vk::{VerificationBaseline, VmStarkVerifyingKey};
use openvm_verify_stark_host::{VmStarkProof, verify_vm_stark_proof_decoded};

use crate::proof::verified;
use crate::{AppKey, AppProof, Commitment, Error, Protocol, SegmentLimits, openvm};

pub struct Recursion {
    prover: AggProver,
    pub key: StarkKey,
}

/// The verifying key of aggregated proofs, bound to one app key and one executable.
pub struct StarkKey(VmStarkVerifyingKey);

impl Recursion {
    pub fn new(app: &AppKey, exe: Commitment, limits: &SegmentLimits) -> Self {
        let tree = AggregationTreeConfig { num_children_leaf: limits.segments_a_leaf(app), ..Default::default() };
        let prover = AggProver::new(Arc::new(app.0.vk.clone()), Default::default(), tree, None);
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
        Self { prover, key }
    }

    /// What a verifier contract knows the VM by. It is the only commitment that chips change.
    pub fn vm_commitment(&self) -> Commitment {
        self.prover.vm_or_hook_commit().into()
    }

    pub fn aggregate(&self, proof: AppProof) -> Result<VersionedVmStarkProof, Error> {
        let AggProver { leaf_prover, internal_for_leaf_prover, internal_recursive_prover, agg_tree_config: tree } =
            &self.prover;
        let mut proofs = layer(leaf_prover, &proof.0.per_segment, tree.num_children_leaf, ChildVkKind::App)?;
        for prover in [internal_for_leaf_prover, internal_recursive_prover] {
            proofs = layer(prover, &proofs, tree.num_children_internal, ChildVkKind::Standard)?;
        }
        // The last layer has a single child, as the SDK's has, which gives every proof one shape.
        let mut wrapped = false;
        while !wrapped {
            wrapped = proofs.len() <= 1;
            proofs = layer(internal_recursive_prover, &proofs, tree.num_children_internal, ChildVkKind::RecursiveSelf)?;
        }
        let inner = proofs.pop().ok_or_else(|| openvm("the proof has no segments"))?;
        let proof = VmStarkProof { inner, user_pvs_proof: proof.0.user_public_values, deferral_merkle_proofs: None };
        VersionedVmStarkProof::new(proof).map_err(openvm)
    }
}

/// Proves each group of `children` with our device. The SDK's own loop over the layers is tied to OpenVM's.
fn layer<const MOST: usize>(
    prover: &InnerCpuProver<MOST>,
    children: &[Proof<Protocol>],
    group: usize,
    kind: ChildVkKind,
) -> Result<Vec<Proof<Protocol>>, Error> {
    let prove = |group| prover.agg_prove_no_def::<optiprof_device::Engine>(group, kind).map_err(openvm);
    children.chunks(group).map(prove).collect()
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
