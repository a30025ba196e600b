//! One STARK for a whole run, through OpenVM's stock recursion. It needs only the app's verifying key.

use std::sync::Arc;

use openvm_continuations::circuit::inner::ProofsType;
use openvm_continuations::prover::ChildVkKind;
use openvm_sdk::config::AggregationTreeConfig;
use openvm_sdk::prover::{AggProver, InternalLayerMetadata};
use openvm_sdk::types::{VerificationBaselineJson, VersionedVmStarkProof};
use openvm_stark_backend::proof::Proof;
use openvm_verify_stark_host::vk::{VerificationBaseline, VmStarkVerifyingKey};
use openvm_verify_stark_host::{VmStarkProof, verify_vm_stark_proof_decoded};
use optiprof_device::Engine;

use crate::proof::verified;
use crate::{AppKey, AppProof, Commitment, Error, Protocol, SegmentLimits, openvm};

pub struct Recursion {
    prover: AggProver,
    opened_hashes_a_leaf: usize,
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

/// Proofs that each verify a group of those below.
struct Layer {
    kind: ChildVkKind,
    group: usize,
}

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
        Self { prover, opened_hashes_a_leaf: limits.opened_hashes_a_leaf(), key }
    }

    /// What a verifier contract knows the VM by. It is the only commitment that chips change.
    pub fn vm_commitment(&self) -> Commitment {
        self.prover.vm_or_hook_commit().into()
    }

    /// How many proofs [`Self::aggregate`] makes.
    pub fn steps(&self, proof: &AppProof) -> usize {
        self.layers(proof)
            .iter()
            .scan(proof.segments(), |proofs, layer| {
                *proofs = proofs.div_ceil(layer.group);
                Some(*proofs)
            })
            .sum()
    }

    /// The leaves, and each layer above them.
    fn layers(&self, proof: &AppProof) -> Vec<Layer> {
        let tree = self.prover.agg_tree_config;
        let group = (self.opened_hashes_a_leaf / proof.most_opened_hashes().max(1)).clamp(1, tree.num_children_leaf);
        let (mut layers, mut proofs) =
            (vec![Layer { kind: ChildVkKind::App, group }], proof.segments().div_ceil(group));
        // The last layer has a single child, as the SDK's has, which gives every proof one shape.
        loop {
            let is_recursive = layers.len() > 2;
            let kind = if is_recursive { ChildVkKind::RecursiveSelf } else { ChildVkKind::Standard };
            layers.push(Layer { kind, group: tree.num_children_internal });
            if is_recursive && proofs <= 1 {
                return layers;
            }
            proofs = proofs.div_ceil(tree.num_children_internal);
        }
    }

    /// Proves each layer with our device, since the SDK's own loop is tied to OpenVM's. `progress` hears of each proof.
    pub fn aggregate(&self, proof: AppProof, progress: &dyn Fn(u64)) -> Result<Aggregated, Error> {
        let AggProver { leaf_prover, internal_for_leaf_prover, internal_recursive_prover, .. } = &self.prover;
        let (layers, mut proofs, mut internal_nodes) = (self.layers(&proof), proof.0.per_segment, 0);
        for (height, &Layer { kind, group }) in layers.iter().enumerate() {
            let prove = |children: &[Proof<Protocol>]| match height {
                0 => leaf_prover.agg_prove_no_def::<Engine>(children, kind),
                1 => internal_for_leaf_prover.agg_prove_no_def::<Engine>(children, kind),
                _ => internal_recursive_prover.agg_prove_no_def::<Engine>(children, kind),
            };
            proofs =
                proofs.chunks(group).map(prove).inspect(|_| progress(1)).collect::<Result<_, _>>().map_err(openvm)?;
            internal_nodes += if height > 0 { proofs.len() } else { 0 };
        }
        let inner = proofs.pop().ok_or_else(|| openvm("the proof has no segments"))?;
        Ok(Aggregated {
            proof: VmStarkProof { inner, user_pvs_proof: proof.0.user_public_values, deferral_merkle_proofs: None },
            metadata: InternalLayerMetadata {
                internal_recursive_layer: layers.len() as u32 - 2,
                internal_node_idx: internal_nodes as u32 - 1,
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
