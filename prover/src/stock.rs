//! The baseline: OpenVM's own SDK prover, untouched.

use openvm_sdk::config::AppConfig;
use openvm_sdk::keygen::AppProvingKey;
use openvm_sdk::prover::AppProver;
use openvm_sdk_config::SdkVmCpuBuilder;
use optiprof_program::{Input, Program};

use crate::{AppKey, AppProof, Commitment, Engine, Error, Parameters, SegmentLimits, openvm};

pub struct StockProver {
    prover: AppProver<Engine, SdkVmCpuBuilder>,
    pub key: AppKey,
}

impl StockProver {
    pub fn new(program: &Program, parameters: &Parameters, limits: &SegmentLimits) -> Result<Self, Error> {
        let config = AppConfig::new(limits.stock_config(&program.config), parameters.clone());
        let key = AppProvingKey::keygen(config).map_err(openvm)?;
        let prover = AppProver::new(SdkVmCpuBuilder, &key.app_vm_pk, program.exe.clone()).map_err(openvm)?;
        Ok(Self { prover, key: AppKey(key.get_app_vk()) })
    }

    pub fn exe_commitment(&self) -> Commitment {
        self.prover.app_exe_commit().into()
    }

    pub fn prove(&mut self, input: &Input) -> Result<AppProof, Error> {
        self.prover.prove(input.reads.clone().into()).map(AppProof).map_err(openvm)
    }
}
