//! How large a segment may be, for an allowance of memory.

use openvm_sdk::config::MAX_NUM_CHILDREN_LEAF;
use openvm_sdk_config::SdkVmConfig;
use openvm_stark_sdk::config::baby_bear_poseidon2::DIGEST_SIZE;
use optiprof_chip::cost;
use optiprof_fallback::Limits;
use optiprof_program::{Config, P};
use serde::{Deserialize, Serialize};

use crate::{AppKey, Error, Parameters, Piece, Speedup};

pub const DEFAULT_MEMORY_GIB: u32 = 12;

/// Either prover's peak memory for each row of the stacked height, whatever it proves.
const BYTES_A_STACKED_ROW: u64 = 200;
/// What our prover holds beside the segments: the keys, the guest's memory and its tree, and the scout's notes.
const RESIDENT_BYTES: u64 = 3 << 28;
/// Traces are held twice while they are committed to, with an eighth of their codewords.
const CELL: Appetite = Appetite { bytes: 9, share: 0.76 };
/// LogUp has the room of the second copy.
const MESSAGE: Appetite = Appetite { bytes: 26, share: 0.42 };
/// Of the next segment. The tenth that is left is for the records of chips, and for what the allocator keeps.
const STOCK_CELL: Appetite = Appetite { bytes: 4, share: 0.135 };
/// OpenVM's prover holds everything at once, so its cells get what its messages leave of their share.
const OPENVM_MESSAGE: Appetite = Appetite { bytes: 250, share: 0.55 };
const OPENVM_CELL: Appetite = Appetite { bytes: 24, share: 0.95 };
/// A leaf proof of so many cells takes so many bytes. Its traces are padded, so past that its memory doubles in steps.
const LEAF_CELLS: u64 = 18_000_000;
const LEAF_BYTES: u64 = 5 << 29;
/// The messages of the app's AIRs, times the segments, that the traces of one leaf proof are tall enough for.
const LEAF_MESSAGES: usize = 4 * 21_800;
/// A leaf proof hashes the rows that its segments open. With the other hashes they must fit a trace of 2^21 rows, and
/// each takes so much memory, with padding and with room for the rest of the leaf.
const LEAF_OPENED_HASHES: u64 = 3 << 19;
const BYTES_AN_OPENED_HASH: u64 = 12_000;
/// With less, a segment would hold little but the lookup tables.
const MIN_SEGMENT_BYTES: u64 = 5 << 29;
/// How many times more memory the CPU prover takes than OpenVM's segmentation reckons.
const STOCK_UNDERESTIMATE: f64 = 7.5;

/// A key admits fewer than p.
const MAX_MESSAGES: u64 = 1 << 29;
/// No codeword is longer than this power of two in the field.
const TWO_ADICITY: usize = 27;
/// A proof of work is one field element.
const MAX_GRINDING_BITS: usize = 30;

/// The memory that one of something takes, padding included, and the share of the allowance that all may take.
struct Appetite {
    bytes: u64,
    share: f64,
}

impl Appetite {
    fn room(&self, allowance: u64) -> u64 {
        (allowance as f64 * self.share) as u64 / self.bytes
    }
}

/// Where segments end, with chips and without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentLimits {
    /// The allowance, in bytes.
    pub memory: u64,
    pub optimised: Limits,
    /// OpenVM's `segmentation_max_memory`.
    pub stock_memory: u64,
}

/// Names a proof parameter with which OpenVM would panic or never finish. Security is judged later, from the key.
pub fn check_parameters(parameters: &Parameters) -> Result<(), String> {
    let Parameters { l_skip, n_stack, w_stack, log_blowup, whir, logup, max_constraint_degree } = parameters;
    let within = |name: &str, value: usize, least: usize, most: usize| {
        let refusal = || format!("`{name}` must be from {least} to {most}, and not {value}");
        (least..=most).contains(&value).then_some(()).ok_or_else(refusal)
    };
    within("log_blowup", *log_blowup, 1, 8)?;
    within("l_skip", *l_skip, 0, 10)?;
    within("n_stack", *n_stack, 1, TWO_ADICITY - log_blowup - l_skip)?;
    within("w_stack", *w_stack, 1, 1 << 24)?;
    within("max_constraint_degree", *max_constraint_degree, 3, 16)?;
    within("k", whir.k, 1, (l_skip + n_stack).min(10))?;
    within("rounds", whir.rounds.len(), 1, (l_skip + n_stack) / whir.k)?;
    whir.rounds.iter().try_for_each(|round| within("num_queries", round.num_queries, 1, 1 << 14))?;
    within("mu_pow_bits", whir.mu_pow_bits, 0, MAX_GRINDING_BITS)?;
    within("query_phase_pow_bits", whir.query_phase_pow_bits, 0, MAX_GRINDING_BITS)?;
    within("folding_pow_bits", whir.folding_pow_bits, 0, MAX_GRINDING_BITS)?;
    within("pow_bits", logup.pow_bits, 0, MAX_GRINDING_BITS)?;
    within("max_interaction_count", logup.max_interaction_count as usize, 1, P as usize)?;
    within("log_max_message_length", logup.log_max_message_length as usize, 5, 20)
}

impl SegmentLimits {
    pub fn new(config: &Config, parameters: &Parameters, memory_gib: u32) -> Result<Self, Error> {
        let (bytes, rows) = (u64::from(memory_gib) << 30, 1 << parameters.log_stacked_height());
        let fixed = rows * BYTES_A_STACKED_ROW;
        if bytes < fixed + MIN_SEGMENT_BYTES {
            return Err(Error::TooLittleMemory { gib: (fixed + MIN_SEGMENT_BYTES).div_ceil(1 << 30) });
        }
        let [cells, messages, stock_cells] =
            [CELL, MESSAGE, STOCK_CELL].map(|appetite| appetite.room(bytes - fixed - RESIDENT_BYTES));
        let (cells, messages) = (cells.min(rows * parameters.w_stack as u64), messages.min(MAX_MESSAGES));
        let stock_memory =
            ((bytes as f64 / STOCK_UNDERESTIMATE) as u64).min(config.system().segmentation_max_memory as u64);
        Ok(Self {
            memory: bytes,
            optimised: Limits { rows, cells, messages, stock_cells, clock: 1 << config.bounds().clock_bits },
            stock_memory,
        })
    }

    /// OpenVM's prover needs smaller segments than ours, and pads their messages to a power of two.
    pub fn optimised_without(&self, speedups: &[Speedup]) -> Limits {
        let ours = self.optimised;
        if !speedups.contains(&Speedup::Device) {
            return ours;
        }
        let bytes = self.memory.saturating_sub(ours.rows * BYTES_A_STACKED_ROW).max(MIN_SEGMENT_BYTES);
        let messages = 1 << OPENVM_MESSAGE.room(bytes).min(MAX_MESSAGES).ilog2();
        let cells = OPENVM_CELL.room(bytes) - messages * OPENVM_MESSAGE.bytes / OPENVM_CELL.bytes;
        Limits { cells: cells.min(ours.cells), messages: messages.min(ours.messages), ..ours }
    }

    /// Whether [`Self::new`] could have given anything like these. Others would stall a run or exhaust memory.
    pub fn are_plausible(&self, parameters: &Parameters) -> bool {
        if check_parameters(parameters).is_err() {
            return false;
        }
        let Limits { rows, cells, messages, stock_cells, clock } = self.optimised;
        let most_cells = (parameters.w_stack as u64) << parameters.log_stacked_height();
        rows == 1 << parameters.log_stacked_height()
            && (most_cells.min(1 << 20)..=most_cells).contains(&cells)
            && (1 << 20..=MAX_MESSAGES).contains(&messages)
            && stock_cells >= 1 << 20
            && (1 << 16..=1 << 28).contains(&clock)
            && (1 << 27..=self.memory).contains(&self.stock_memory)
    }

    /// How many of these segments a leaf proof and the allowance have room for, and at least one. The keys do not depend
    /// on it.
    pub(crate) fn segments_a_leaf(&self, AppKey(key): &AppKey, segments: &[Piece]) -> usize {
        let columns = key.vk.inner.per_air.iter().map(|air| air.params.width.total_width()).sum();
        let messages = key.vk.inner.per_air.iter().map(|air| air.num_interactions()).sum();
        let opened_hashes = |segment: &Piece| -> usize {
            let rows = segment.proof.whir_proof.initial_round_opened_rows.iter().flatten().flatten();
            rows.map(|row| row.len().div_ceil(DIGEST_SIZE)).sum()
        };
        let fits = |&count: &usize| {
            let steps = cost::leaf(columns, messages, count)[0].div_ceil(LEAF_CELLS).next_power_of_two();
            let hashes = segments[..count].iter().map(opened_hashes).sum::<usize>() as u64;
            count * messages <= LEAF_MESSAGES
                && steps * LEAF_BYTES <= self.memory
                && hashes <= LEAF_OPENED_HASHES.min(self.memory / BYTES_AN_OPENED_HASH)
        };
        (1..=MAX_NUM_CHILDREN_LEAF.min(segments.len())).rfind(fits).unwrap_or(1)
    }

    pub(crate) fn stock_config(&self, config: &Config) -> SdkVmConfig {
        let mut config = config.app.app_vm_config.clone();
        config.system.config.segmentation_max_memory = self.stock_memory as usize;
        config
    }
}
