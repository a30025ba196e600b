//! Mainnet's schedule of blob parameters.

use alloy_eips::eip7840::BlobParams;
use alloy_hardforks::mainnet::{
    MAINNET_BPO1_TIMESTAMP, MAINNET_BPO2_TIMESTAMP, MAINNET_CANCUN_TIMESTAMP, MAINNET_OSAKA_TIMESTAMP,
    MAINNET_PRAGUE_TIMESTAMP,
};

/// There are none before Cancun.
pub fn blob_params(timestamp: u64) -> Option<BlobParams> {
    let newest_first = [
        (MAINNET_BPO2_TIMESTAMP, BlobParams::bpo2()),
        (MAINNET_BPO1_TIMESTAMP, BlobParams::bpo1()),
        (MAINNET_OSAKA_TIMESTAMP, BlobParams::osaka()),
        (MAINNET_PRAGUE_TIMESTAMP, BlobParams::prague()),
        (MAINNET_CANCUN_TIMESTAMP, BlobParams::cancun()),
    ];
    newest_first.into_iter().find(|&(start, _)| timestamp >= start).map(|(_, params)| params)
}
