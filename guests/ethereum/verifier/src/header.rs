//! The rules that a header must meet, alone and against its parent.

use alloy_consensus::{EMPTY_OMMER_ROOT_HASH, Header};
use alloy_eips::eip1559::BaseFeeParams;
use alloy_hardforks::mainnet::{
    MAINNET_CANCUN_TIMESTAMP, MAINNET_PARIS_BLOCK, MAINNET_PRAGUE_TIMESTAMP, MAINNET_SHANGHAI_TIMESTAMP,
};

use crate::error::{Error, ensure, ensure_equal};
use crate::forks::blob_params;

const MAX_EXTRA_DATA_BYTES: usize = 32;
const GAS_LIMITS: core::ops::Range<u64> = 5000..1 << 63;
const GAS_LIMIT_STEP_DIVISOR: u64 = 1024;

pub fn check(header: &Header, parent: &Header) -> Result<(), Error> {
    ensure(header.number >= MAINNET_PARIS_BLOCK, "it comes after the merge")?;
    ensure(header.difficulty.is_zero() && header.nonce.is_zero(), "its difficulty and nonce are zero")?;
    ensure_equal("ommers hash", header.ommers_hash, EMPTY_OMMER_ROOT_HASH)?;
    ensure(header.extra_data.len() <= MAX_EXTRA_DATA_BYTES, "its extra data has at most 32 bytes")?;
    ensure(has_fields_of_its_fork(header), "its header has the fields of its fork, from Paris to Osaka")?;

    ensure(header.number - 1 == parent.number, "its number follows its parent's")?;
    ensure(header.timestamp > parent.timestamp, "it is later than its parent")?;
    let gas_limit_is_near = header.gas_limit.abs_diff(parent.gas_limit) < parent.gas_limit / GAS_LIMIT_STEP_DIVISOR;
    ensure(gas_limit_is_near && GAS_LIMITS.contains(&header.gas_limit), "its gas limit is near its parent's")?;
    ensure_equal("base fee", header.base_fee_per_gas, parent.next_block_base_fee(BaseFeeParams::ethereum()))?;

    // The parent of Cancun's first block has no blob gas, which counts as zero.
    let excess = blob_params(header.timestamp).map(|params| parent.next_block_excess_blob_gas(params).unwrap_or(0));
    ensure_equal("excess blob gas", header.excess_blob_gas, excess)
}

fn has_fields_of_its_fork(header: &Header) -> bool {
    let since = |start| header.timestamp >= start;
    header.base_fee_per_gas.is_some()
        && header.withdrawals_root.is_some() == since(MAINNET_SHANGHAI_TIMESTAMP)
        && header.parent_beacon_block_root.is_some() == since(MAINNET_CANCUN_TIMESTAMP)
        && header.requests_hash.is_some() == since(MAINNET_PRAGUE_TIMESTAMP)
        && header.block_access_list_hash.is_none()
}
