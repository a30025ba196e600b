//! Lets the parts of OpenVM that take an engine, such as its recursion, prove with this crate.

use openvm_cpu_backend::CpuDevice;
use openvm_stark_backend::proof::Proof;
use openvm_stark_backend::prover::Coordinator;
use openvm_stark_backend::{StarkEngine, SystemParams};

use crate::{Backend, Config, Error, ProvingKey, Traces, Transcript};

/// OpenVM's CPU engine in all but `prove`.
pub struct Engine(CpuDevice<Config>);

impl StarkEngine for Engine {
    type SC = Config;
    type PB = Backend;
    type PD = CpuDevice<Config>;
    type TS = Transcript;

    fn new(params: SystemParams) -> Self {
        Self(CpuDevice::new(Config::default_from_params(params)))
    }

    fn config(&self) -> &Config {
        self.0.config()
    }

    fn device(&self) -> &Self::PD {
        &self.0
    }

    fn initial_transcript(&self) -> Transcript {
        Transcript::default()
    }

    fn prover_from_transcript(&self, transcript: Transcript) -> Coordinator<Config, Backend, Self::PD, Transcript> {
        Coordinator::new(Backend::new(), self.0.clone(), transcript)
    }

    fn prove(&self, key: &ProvingKey, traces: Traces) -> Result<Proof<Config>, Error> {
        crate::prove(key, traces)
    }
}
