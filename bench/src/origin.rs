//! Where and when a result was measured.

use std::process::Command;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::cli::{GIB, ROOT};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub machine: String,
    /// Of the checkout. An unpacked archive has none.
    pub commit: Option<String>,
    pub date: String,
}

impl Origin {
    pub fn here() -> Self {
        let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
        let system = System::new_with_specifics(wanted.with_memory(MemoryRefreshKind::nothing().with_ram()));
        let processor = system.cpus().first().map_or("unknown processor", |cpu| cpu.brand().trim());
        let features = [("AVX-512", cfg!(target_feature = "avx512f")), ("AVX2", cfg!(target_feature = "avx2"))];
        let vectors = features.iter().find(|feature| feature.1).map_or(std::env::consts::ARCH, |feature| feature.0);
        let (cores, gib) = (rayon::current_num_threads(), (system.total_memory() as f64 / GIB).ceil());
        let head = Command::new("git").args(["rev-parse", "--short", "HEAD"]).current_dir(ROOT).output().ok();
        let head = head.filter(|head| head.status.success());
        Self {
            machine: format!("{processor} ({vectors}), {cores} cores, {gib} GiB"),
            commit: head.map(|head| String::from_utf8_lossy(&head.stdout).trim().to_owned()),
            date: DateTime::<Utc>::from(SystemTime::now()).date_naive().to_string(),
        }
    }
}
