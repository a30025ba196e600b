//! The VM's configuration, as `openvm.toml` gives it.

use num_bigint::BigUint;
use openvm_circuit::arch::{AddressSpaceHostConfig, MemoryCellType, SystemConfig};
use openvm_sdk::config::AppConfig;
use openvm_sdk_config::SdkVmConfig;

use crate::{Error, Space, digest, without_panic};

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
        let app = without_panic(|| toml::from_str(text)).map_err(Error::Config)?;
        let app = app.map_err(|error| Error::Config(error.to_string()))?;
        let config = Self { text: text.to_owned(), app };
        let (vm, memory) = (&config.app.app_vm_config, &config.system().memory_config);
        let public_values = config.system().num_public_values;
        let tuple_tables = [
            vm.rv32m.map(|extension| extension.range_tuple_checker_sizes),
            vm.bigint.map(|extension| extension.range_tuple_checker_sizes),
        ];
        let refusal = if vm.rv32i.is_none() {
            "it lacks the table [app_vm_config.rv32i]. Add it"
        } else if vm.deferral.is_some() {
            "optiprof cannot prove deferrals, whose inputs no file carries. Remove [app_vm_config.deferral]"
        } else if memory.addr_spaces.len() <= Space::PublicValues as usize {
            "`addr_spaces` must list the registers, the memory and the public values"
        } else if !public_values.is_power_of_two()
            || !(8..=1 << 20).contains(&public_values)
            || public_values != memory.addr_spaces[Space::PublicValues as usize].num_cells
        {
            "`num_public_values` must be a power of two from 8 to 2^20, and the `num_cells` of address space 3"
        } else if !(8..=20).contains(&memory.decomp) || memory.timestamp_max_bits > 2 * memory.decomp {
            "`decomp` must be from 8 to 20, and at least half of `timestamp_max_bits`"
        } else if !(16..=29).contains(&memory.timestamp_max_bits) || !(17..=29).contains(&memory.pointer_max_bits) {
            "`timestamp_max_bits` must be from 16 to 29, and `pointer_max_bits` from 17 to 29"
        } else if !(2..=8).contains(&memory.addr_space_height)
            || memory.addr_spaces.len() > (1 << memory.addr_space_height) + 1
        {
            "`addr_space_height` must be from 2 to 8, and high enough for `addr_spaces`"
        } else if !memory.addr_spaces.iter().enumerate().all(is_usable) {
            "address space 0 must be empty, 1 must have 128 cells or more, 1 to 3 must have the layout `U8`, and none may pass 2^29 cells or 2 GiB"
        } else if config.system().max_constraint_degree >= 7 && config.app.system_params.max_constraint_degree < 7 {
            "a `max_constraint_degree` of 7 or more must be given in [system_params] too"
        } else if !vm.modular.iter().flat_map(|modular| &modular.supported_moduli).all(is_workable_modulus) {
            "`supported_moduli` must be odd primes of at most 384 bits. Check their digits"
        } else if !tuple_tables.into_iter().flatten().all(holds_products) {
            "`range_tuple_checker_sizes` must be powers of two from 256 and from 2048, with a product of at most 2^26"
        } else {
            return Ok(config);
        };
        Err(Error::Config(refusal.to_owned()))
    }

    /// The keys that OpenVM passes over. A misspelt one leaves a default in force.
    pub fn ignored_keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        let note = |key: serde_ignored::Path| keys.push(key.to_string().replace(".?", ""));
        let _: Result<AppConfig<SdkVmConfig>, _> =
            toml::Deserializer::parse(&self.text).and_then(|tables| serde_ignored::deserialize(tables, note));
        keys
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

/// The interpreter takes each [`Space`] for plain bytes, and every space is mapped whole.
fn is_usable((index, space): (usize, &AddressSpaceHostConfig)) -> bool {
    let holds_bytes = (Space::Registers as usize..=Space::PublicValues as usize).contains(&index);
    (!holds_bytes || space.layout == MemoryCellType::U8)
        && (index != Space::Registers as usize || space.num_cells >= 128)
        && space.num_cells <= if index == 0 { 0 } else { 1 << 29 }
        && space.layout != MemoryCellType::F { size: 0 }
        && space.size() <= 1 << 31
}

/// Whether a table of these sizes has every byte and carry of a multiplication, and fits a proof.
fn holds_products([bytes, carries]: [u32; 2]) -> bool {
    let rows = u64::from(bytes) * u64::from(carries);
    bytes >= 256 && carries >= 2048 && rows.is_power_of_two() && rows <= 1 << 26
}

/// Unless a modulus is 3, 5 or 7 modulo 8, OpenVM searches for a non-residue, and for ever if it is not prime.
fn is_workable_modulus(modulus: &BigUint) -> bool {
    let passes_fermat = || BigUint::from(2u32).modpow(&(modulus - 1u32), modulus) == 1u32.into();
    modulus.bit(0) && modulus.bits() <= 384 && (modulus.bit(1) || modulus.bit(2) || passes_fermat())
}
