//! Keys and commitments, in OpenVM's formats.

use openvm_circuit::system::program::trace::compute_exe_commit_from_mem_config;
use openvm_sdk::keygen::AppVerifyingKey;
use openvm_stark_backend::hasher::MerkleHasher;
use openvm_stark_backend::keygen::MultiStarkKeygenBuilder;
use openvm_stark_backend::keygen::types::{MultiStarkProvingKey, MultiStarkVerifyingKey, MultiStarkVerifyingKey0};
use openvm_stark_backend::prover::{DeviceDataTransporter, DeviceMultiStarkProvingKey, MatrixDimensions};
use openvm_stark_backend::soundness::SoundnessCalculator;
use openvm_stark_backend::{AirRef, StarkEngine, StarkProtocolConfig};
use openvm_stark_sdk::config::{SECURITY_BITS_TARGET, app_params_with_100_bits_security};
use optiprof_chip::ChipSet;
use optiprof_chip::outline::KeyOutline;
use optiprof_device::{Leaves, commit_trace, leaves};
use optiprof_program::{F, Program, without_panic};
use p3_air::BaseAir;
use p3_field::PrimeCharacteristicRing;

use crate::air::{added_airs, pin_rows, site_rows};
use crate::hashed::table_leaves;
use crate::outline::outline;
use crate::vm::{Vm, stock_airs, with_chips};
use crate::{Backend, Engine, Error, Protocol, Sizes, openvm};

/// OpenVM hashes this into every key, and keeps it private.
const CODEC_VERSION: u32 = 3;

pub(crate) type ProvingKey = DeviceMultiStarkProvingKey<Backend>;

pub type Parameters = openvm_stark_backend::SystemParams;
pub type Commitment = openvm_continuations::CommitBytes;

/// OpenVM's parameters for app proofs, with another height. It must be 24 at most.
pub fn parameters_with_height(log_stacked_height: usize) -> Parameters {
    app_params_with_100_bits_security(log_stacked_height)
}

/// The verifying key of app proofs.
#[derive(Clone)]
pub struct AppKey(pub AppVerifyingKey);

impl AppKey {
    /// For an empty set this is the stock key.
    pub fn generate(program: &Program, parameters: &Parameters, set: &ChipSet) -> Result<Self, Error> {
        Ok(Self::outlined(program, parameters, set)?.0)
    }

    /// The key, what it says of the set's AIRs, and the leaves of its tables.
    pub fn outlined(
        program: &Program,
        parameters: &Parameters,
        set: &ChipSet,
    ) -> Result<(Self, KeyOutline, Vec<Leaves>), Error> {
        let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
        let layout = with_chips(vm.layout(program)?, set);
        let key = proving_key(&vm, program, set)?;
        Ok((Self::of(program, verifying_key(&key))?, outline(&vm, &layout, &key), table_leaves(&key)))
    }

    /// The same key, from OpenVM's keygen alone, which is slower.
    pub fn generate_with_openvm(program: &Program, parameters: &Parameters, set: &ChipSet) -> Result<Self, Error> {
        let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
        Self::of(program, openvm_keygen(&vm, (program, set), airs(&vm, program, set)?, parameters.clone())?.get_vk())
    }

    pub(crate) fn of(program: &Program, vk: MultiStarkVerifyingKey<Protocol>) -> Result<Self, Error> {
        let system = program.config.system();
        let memory_dimensions = system.memory_config.memory_dimensions();
        let key = Self(AppVerifyingKey { vk, memory_dimensions, num_user_pvs: system.num_public_values });
        let bits = key.security_bits();
        if bits >= SECURITY_BITS_TARGET as f64 { Ok(key) } else { Err(Error::Insecure { bits }) }
    }

    /// By OpenVM's own calculator.
    pub fn security_bits(&self) -> f64 {
        SoundnessCalculator::calculate_from_vk(&self.0.vk).total_bits
    }

    /// Of traces of these AIRs and heights.
    pub(crate) fn sizes(&self, traces: impl Iterator<Item = (usize, u64)>) -> Sizes {
        let airs = traces.filter_map(|(air, height)| Some((self.0.vk.inner.per_air.get(air)?, height)));
        airs.map(|(air, height)| Sizes {
            cells: height * air.params.width.total_width() as u64,
            messages: height * air.num_interactions() as u64,
        })
        .sum()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        bitcode::serialize(&self.0).expect("a key is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        bitcode::deserialize(bytes).map(Self).map_err(openvm)
    }
}

/// The key of the stock AIRs and then ours.
///
/// OpenVM's keygen commits to our tables without vector instructions, which takes half a minute at the default height.
/// So it runs at the least height that holds them, and the prover's device makes the real commitments. A test holds
/// the result equal to OpenVM's own.
pub(crate) fn proving_key(vm: &Vm, program: &Program, set: &ChipSet) -> Result<ProvingKey, Error> {
    let (device, parameters) = (vm.stock.engine.device(), vm.stock.engine.params());
    let mut low = parameters.clone();
    let rows = pin_rows(set).len().max(site_rows(set).len());
    if rows > 1 << parameters.log_stacked_height() {
        return Err(Error::TooLow { rows: rows as u64 });
    }
    low.n_stack = (rows.max(1).ilog2() as usize).max(low.k_whir()).min(low.n_stack);
    let airs = airs(vm, program, set)?;
    let tables = Vec::from_iter(airs.iter().filter_map(|air| BaseAir::<F>::preprocessed_trace(&**air)));
    let mut committed = Ok(Vec::new());
    // The keygen keeps only one core busy.
    let key = rayon::in_place_scope(|scope| {
        scope.spawn(|_| committed = tables.into_iter().map(|table| commit_trace(parameters, table)).collect());
        openvm_keygen(vm, (program, set), airs, low)
    });
    let mut key = device.transport_pk_to_device(&key?);
    key.params = parameters.clone();
    let places =
        key.per_air.iter_mut().filter_map(|air| air.preprocessed_data.as_mut().zip(air.vk.preprocessed_data.as_mut()));
    for ((place, public), table) in places.zip(committed.map_err(openvm)?) {
        (public.commit, public.stacking_width) = (table.commitment, table.data.matrix.width());
        *place = table;
    }
    let encoded = postcard::to_allocvec(&verifying_key(&key).inner).map_err(openvm)?;
    let framed = [&CODEC_VERSION.to_le_bytes()[..], &(encoded.len() as u64).to_le_bytes(), &encoded].concat();
    let elements: Vec<_> = framed.into_iter().map(F::from_u8).collect();
    key.vk_pre_hash = vm.stock.engine.config().hasher().hash_slice(&elements);
    Ok(key)
}

/// In the key's order.
pub(crate) fn airs(vm: &Vm, program: &Program, set: &ChipSet) -> Result<Vec<AirRef<Protocol>>, Error> {
    let mut airs = stock_airs(vm.stock.config())?;
    airs.extend(set.spare_hasher.then(|| airs[vm.hasher()].clone()));
    airs.extend(added_airs(program, set, vm.shared.buses));
    Ok(airs)
}

fn openvm_keygen(
    vm: &Vm,
    (program, set): (&Program, &ChipSet),
    airs: Vec<AirRef<Protocol>>,
    parameters: Parameters,
) -> Result<MultiStarkProvingKey<Protocol>, Error> {
    let mut keygen = MultiStarkKeygenBuilder::new(Engine::new(parameters).config().clone());
    // No proof may lack the pin, and recursion takes none that lacks a table.
    let first_table = with_chips(vm.layout(program)?, set).first_chip + set.chips.len();
    for (id, air) in airs.into_iter().enumerate() {
        if vm.stock.config().system.config.is_required_air_id(id) || id >= first_table {
            keygen.add_required_air(air);
        } else {
            keygen.add_air(air);
        }
    }
    without_panic(|| keygen.generate_pk()).map_err(Error::Mismatch)?.map_err(openvm)
}

pub(crate) fn verifying_key(key: &ProvingKey) -> MultiStarkVerifyingKey<Protocol> {
    let inner = MultiStarkVerifyingKey0 {
        params: key.params.clone(),
        per_air: key.per_air.iter().map(|air| air.vk.clone()).collect(),
        trace_height_constraints: key.trace_height_constraints.clone(),
    };
    MultiStarkVerifyingKey { inner, pre_hash: key.vk_pre_hash }
}

/// The commitment to the program, its initial memory and its first pc. No chip set changes it.
pub fn exe_commitment(program: &Program, parameters: &Parameters) -> Result<Commitment, Error> {
    Ok(commit_exe(program, parameters)?.0)
}

/// With the leaves of the commitment to the program.
pub fn commit_exe(program: &Program, parameters: &Parameters) -> Result<(Commitment, Leaves), Error> {
    let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
    vm.layout(program)?;
    let (committed, memory) = (vm.commit(program, None)?, &program.config.system().memory_config);
    Ok((compute_exe_commit_from_mem_config(&committed.commitment, &program.exe, memory).into(), leaves(&committed)))
}
