//! The baseline: OpenVM's own prover, as its SDK sets it up.

use openvm_circuit::arch::VmInstance;
use openvm_circuit::system::program::trace::compute_exe_commit_from_mem_config;
use openvm_sdk::config::AppConfig;
use openvm_sdk::keygen::AppProvingKey;
use openvm_sdk::prover::vm::new_local_prover;
use openvm_sdk_config::SdkVmCpuBuilder;
use optiprof_program::{Input, Program};

use crate::{AppKey, AppProof, Commitment, Engine, Error, Parameters, SegmentLimits, openvm};

pub struct StockProver {
    /// What the SDK's `AppProver` wraps, which does not tell of its progress.
    instance: VmInstance<Engine, SdkVmCpuBuilder>,
    pub key: AppKey,
}

impl StockProver {
    pub fn new(program: &Program, parameters: &Parameters, limits: &SegmentLimits) -> Result<Self, Error> {
        let config = AppConfig::new(limits.stock_config(&program.config), parameters.clone());
        let key = AppProvingKey::keygen(config).map_err(openvm)?;
        let instance = new_local_prover(SdkVmCpuBuilder, &key.app_vm_pk, program.exe.clone()).map_err(openvm)?;
        Ok(Self { instance, key: AppKey(key.get_app_vk()) })
    }

    pub fn exe_commitment(&self) -> Commitment {
        let (instance, memory) = (&self.instance, &self.instance.vm.config().system.config.memory_config);
        compute_exe_commit_from_mem_config(instance.program_commitment(), instance.exe(), memory).into()
    }

    /// How many a proof of the run will have.
    pub fn segments(&self, input: &Input) -> Result<usize, Error> {
        let (vm, exe) = (&self.instance.vm, self.instance.exe());
        let interpreter = vm.metered_interpreter(exe).map_err(openvm)?;
        Ok(interpreter.execute_metered(input.reads.clone(), vm.build_metered_ctx(exe)).map_err(openvm)?.0.len())
    }

    /// `progress` hears of segments proved.
    pub fn prove(&mut self, input: &Input, progress: &dyn Fn(u64)) -> Result<AppProof, Error> {
        let proof = self.instance.prove_continuations(input.reads.clone(), |next, _| progress((next > 0).into()));
        progress(1);
        proof.map(AppProof).map_err(openvm)
    }
}
