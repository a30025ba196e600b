//! The VM's configuration, as `openvm.toml` gives it.

use openvm_circuit::arch::SystemConfig;
use openvm_sdk::config::AppConfig;
use openvm_sdk_config::SdkVmConfig;

use crate::{Error, Space, digest};

/// What `cargo openvm` assumes where there is no `openvm.toml`.
const DEFAULT: &str = "[app_vm_config.rv32i]\n[app_vm_config.rv32m]\n[app_vm_config.io]\n";

#[derive(Clone)]
pub struct Config {
    pub text: String,
    pub app: AppConfig<SdkVmConfig>,
}

/// The sizes that circuits depend on.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The widest check that one range lookup makes.
    pub range_bits: u32,
    /// Segments end before their clock needs more bits, so one range lookup and one byte hold any distance.
    pub clock_bits: u32,
    pub memory_bytes: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self::from_toml(DEFAULT).expect("the default configuration is valid")
    }
}

impl Config {
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let app = toml::from_str(text).map_err(|error| Error::Config(error.to_string()))?;
        let config = Self { text: text.to_owned(), app };
        let (vm, memory) = (&config.app.app_vm_config, &config.system().memory_config);
        let public_values = config.system().num_public_values;
        let refusal = if vm.rv32i.is_none() {
            "it lacks the table [app_vm_config.rv32i]. Add it"
        } else if vm.deferral.is_some() {
            "optiprof cannot prove deferrals, whose inputs no file carries. Remove [app_vm_config.deferral]"
        } else if memory.addr_spaces.len() <= Space::PublicValues as usize {
            "`addr_spaces` must list the registers, the memory and the public values"
        } else if !public_values.is_power_of_two()
            || public_values < 8
            || public_values != memory.addr_spaces[Space::PublicValues as usize].num_cells
        {
            "`num_public_values` must be a power of two from 8 up, and the `num_cells` of address space 3"
        } else if !(8..=20).contains(&memory.decomp) || memory.timestamp_max_bits > 2 * memory.decomp {
            "`decomp` must be from 8 to 20, and at least half of `timestamp_max_bits`"
        } else if !(16..=29).contains(&memory.timestamp_max_bits) || !(17..=29).contains(&memory.pointer_max_bits) {
            "`timestamp_max_bits` must be from 16 to 29, and `pointer_max_bits` from 17 to 29"
        } else {
            return Ok(config);
        };
        Err(Error::Config(refusal.to_owned()))
    }

    pub fn system(&self) -> &SystemConfig {
        &self.app.app_vm_config.system.config
    }

    /// Of the settings, so comments and layout do not count.
    pub fn digest(&self) -> String {
        digest(&serde_json::to_vec(&self.app).expect("a configuration is plain data"))
    }

    pub fn bounds(&self) -> Bounds {
        let memory = &self.system().memory_config;
        Bounds {
            range_bits: memory.decomp as u32,
            clock_bits: memory.timestamp_max_bits.min(memory.decomp + 8) as u32,
            memory_bytes: memory.addr_spaces[Space::Memory as usize].num_cells.min(1 << memory.pointer_max_bits) as u32,
        }
    }
}
