//! A proving key without keygen: from the verifying key, and from what keygen hashed.

use openvm_stark_backend::AirRef;
use openvm_stark_backend::prover::DeviceStarkProvingKey;
use optiprof_device::{Leaves, leaves, recommit_trace};
use optiprof_program::F;
use p3_air::BaseAir;
use serde::{Deserialize, Serialize};

use crate::keys::ProvingKey;
use crate::{AppKey, Error, Protocol, openvm};

/// The leaves of the commitments that every proof opens. Only a prover uses them, so they need no trust.
#[derive(Serialize, Deserialize)]
pub struct Hashed {
    pub program: Leaves,
    /// For each AIR of the key that has a table.
    pub tables: Vec<Leaves>,
}

impl Hashed {
    pub fn to_bytes(&self) -> Vec<u8> {
        bitcode::serialize(self).expect("digests are plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bitcode::deserialize(bytes).ok()
    }
}

pub(crate) fn table_leaves(key: &ProvingKey) -> Vec<Leaves> {
    key.per_air.iter().filter_map(|air| air.preprocessed_data.as_ref().map(leaves)).collect()
}

/// For as many of the key's AIRs as are given.
pub(crate) fn restored_key(
    AppKey(key): &AppKey,
    airs: Vec<AirRef<Protocol>>,
    tables: Vec<Leaves>,
) -> Result<ProvingKey, Error> {
    let (inner, mut tables, mut per_air) = (&key.vk.inner, tables.into_iter(), Vec::new());
    for (air, vk) in airs.into_iter().zip(inner.per_air.iter().cloned()) {
        let table = BaseAir::<F>::preprocessed_trace(&*air);
        let table = table.map(|table| recommit_trace(&inner.params, table, tables.next()));
        let preprocessed_data = table.transpose().map_err(openvm)?;
        if preprocessed_data.as_ref().map(|table| table.commitment) != vk.preprocessed_data.as_ref().map(|it| it.commit)
        {
            return Err(openvm("a table is not the one that the key commits to"));
        }
        per_air.push(DeviceStarkProvingKey { air_name: air.name(), vk, preprocessed_data, other_data: () });
    }
    let (heights, parameters) = (inner.trace_height_constraints.clone(), inner.params.clone());
    Ok(ProvingKey::new(per_air, heights, parameters.max_constraint_degree, parameters, key.vk.pre_hash))
}
