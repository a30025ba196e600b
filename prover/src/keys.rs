//! Keys and commitments, in OpenVM's formats.

use openvm_circuit::arch::VmCircuitConfig;
use openvm_circuit::system::program::trace::compute_exe_commit_from_mem_config;
use openvm_sdk::keygen::AppVerifyingKey;
use openvm_stark_backend::keygen::{MultiStarkKeygenBuilder, types::MultiStarkProvingKey};
use openvm_stark_backend::soundness::SoundnessCalculator;
use openvm_stark_backend::{AirRef, StarkEngine};
use openvm_stark_sdk::config::{SECURITY_BITS_TARGET, app_params_with_100_bits_security};
use optiprof_chip::ChipSet;
use optiprof_program::Program;

use crate::air::added_airs;
use crate::vm::Vm;
use crate::{Error, Protocol, openvm};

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
        let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
        vm.layout(program)?;
        Self::of(program, &proving_key(&vm, program, set)?)
    }

    pub(crate) fn of(program: &Program, key: &MultiStarkProvingKey<Protocol>) -> Result<Self, Error> {
        let (system, vk) = (program.config.system(), key.get_vk());
        let bits = SoundnessCalculator::calculate_from_vk(&vk).total_bits;
        if bits < SECURITY_BITS_TARGET as f64 {
            return Err(Error::Insecure { bits });
        }
        let memory_dimensions = system.memory_config.memory_dimensions();
        Ok(Self(AppVerifyingKey { vk, memory_dimensions, num_user_pvs: system.num_public_values }))
    }

    pub fn airs(&self) -> usize {
        self.0.vk.inner.per_air.len()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        bitcode::serialize(&self.0).expect("a key is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        bitcode::deserialize(bytes).map(Self).map_err(openvm)
    }
}

/// The stock AIRs and then ours.
pub(crate) fn all_airs(vm: &Vm, program: &Program, set: &ChipSet) -> Result<Vec<AirRef<Protocol>>, Error> {
    let stock = VmCircuitConfig::<Protocol>::create_airs(vm.stock.config()).map_err(openvm)?.into_airs();
    Ok(stock.map(|air| air as AirRef<_>).chain(added_airs(program, set, vm.shared.buses)).collect())
}

pub(crate) fn proving_key(vm: &Vm, program: &Program, set: &ChipSet) -> Result<MultiStarkProvingKey<Protocol>, Error> {
    let mut keygen = MultiStarkKeygenBuilder::new(vm.stock.engine.config().clone());
    let pin = vm.stock.num_airs() + set.chips.len();
    for (id, air) in all_airs(vm, program, set)?.into_iter().enumerate() {
        if program.config.system().is_required_air_id(id) || id == pin {
            keygen.add_required_air(air);
        } else {
            keygen.add_air(air);
        }
    }
    keygen.generate_pk().map_err(openvm)
}

/// The commitment to the program, its initial memory and its first pc. No chip set changes it.
pub fn exe_commitment(program: &Program, parameters: &Parameters) -> Result<Commitment, Error> {
    let vm = Vm::new(program.config.app.app_vm_config.clone(), parameters)?;
    vm.layout(program)?;
    let committed = vm.stock.commit_program_on_device(&program.exe.program);
    Ok(compute_exe_commit_from_mem_config(&committed.commitment, &program.exe, &program.config.system().memory_config)
        .into())
}
