//! Generated blocks, whole and with one thing wrong.

use std::fs;
use std::path::Path;

use alloy_consensus::proofs::calculate_transaction_root;
use alloy_consensus::{Block, Header, SignableTransaction, TxEnvelope, TxLegacy};
use alloy_primitives::{B64, B256, Bloom, Signature, U256, keccak256};
use ethereum_verifier::input::Input;
use ethereum_verifier::{Error, verify};
use optiprof_datasets::ethereum::{SyntheticBlock, synthetic_block};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::{refusal_with_changed, transactions};

fn generate(seed: u64, bytes: usize) -> SyntheticBlock {
    synthetic_block(&mut ChaCha8Rng::seed_from_u64(seed), bytes)
}

fn refusal(parts: SyntheticBlock) -> String {
    verify(&parts.input().bytes).unwrap_err().to_string()
}

fn refusal_after(parts: &SyntheticBlock, edit: impl FnOnce(&mut Block<TxEnvelope>)) -> String {
    let mut block = alloy_rlp::decode_exact(&parts.block).unwrap();
    edit(&mut block);
    refusal(SyntheticBlock { block: alloy_rlp::encode(block), ..parts.clone() })
}

#[test]
fn generated_blocks_verify() {
    for (seed, bytes) in [(0, 0), (1, 8_000), (2, 20_000)] {
        let input = generate(seed, bytes).input();
        assert_eq!(verify(&input.bytes).unwrap(), input.hash);
    }
}

#[test]
fn committed_inputs_verify() {
    for part in ["train", "test"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../datasets/ethereum").join(part);
        for entry in fs::read_dir(folder).unwrap() {
            verify(&fs::read(entry.unwrap().path()).unwrap()).unwrap();
        }
    }
}

#[test]
fn a_change_to_any_part_is_refused() {
    let bytes = generate(3, 0).input().bytes;
    let input = Input::parse(&bytes).unwrap();
    for transaction in transactions(input.block) {
        let error = refusal_with_changed(&bytes, transaction);
        assert!(matches!(error, Error::Mismatch { field: "transactions root", .. }), "{error}");
    }
    for (parts, kind) in [(input.nodes, "trie node"), (input.codes, "code")] {
        for part in parts {
            let error = refusal_with_changed(&bytes, part).to_string();
            assert!(error.contains(&format!("lacks the {kind} {}", keccak256(part))), "{error}");
        }
    }
    assert!(matches!(refusal_with_changed(&bytes, input.headers[0]), Error::MissingHeader(_)));
}

#[test]
fn a_missing_node_is_refused() {
    let parts = generate(4, 0);
    for missing in &parts.nodes {
        let nodes = parts.nodes.iter().filter(|node| *node != missing).cloned().collect();
        let error = refusal(SyntheticBlock { nodes, ..parts.clone() });
        assert!(error.contains(&format!("lacks the trie node {}", keccak256(missing))), "{error}");
    }
}

#[test]
fn a_wrong_header_field_is_refused() {
    type Edit = fn(&mut Header);
    let edits: [(&str, Edit); 22] = [
        ("lacks the header", |header| header.parent_hash = B256::ZERO),
        ("ommers hash", |header| header.ommers_hash = B256::ZERO),
        ("state root", |header| header.beneficiary.0[0] ^= 1),
        ("state root", |header| header.state_root = B256::ZERO),
        ("transactions root", |header| header.transactions_root = B256::ZERO),
        ("receipts root", |header| header.receipts_root = B256::ZERO),
        ("logs bloom", |header| header.logs_bloom = Bloom::ZERO),
        ("difficulty", |header| header.difficulty = U256::ONE),
        ("after the merge", |header| header.number = 1),
        ("number follows", |header| header.number += 1),
        ("gas limit", |header| header.gas_limit += header.gas_limit / 1024),
        ("gas used", |header| header.gas_used += 1),
        ("later than its parent", |header| header.timestamp -= 12),
        ("extra data", |header| header.extra_data = [0; 33].into()),
        ("nonce", |header| header.nonce = B64::repeat_byte(1)),
        ("base fee", |header| header.base_fee_per_gas = Some(7)),
        ("withdrawals root", |header| header.withdrawals_root = Some(B256::ZERO)),
        ("blob gas used", |header| header.blob_gas_used = Some(1 << 17)),
        ("excess blob gas", |header| header.excess_blob_gas = Some(1)),
        ("requests hash", |header| header.requests_hash = Some(B256::ZERO)),
        ("fields of its fork", |header| header.requests_hash = None),
        ("fields of its fork", |header| header.block_access_list_hash = Some(B256::ZERO)),
    ];
    let parts = generate(5, 0);
    for (cause, edit) in edits {
        let error = refusal_after(&parts, |block| edit(&mut block.header));
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_wrong_body_is_refused_even_under_a_matching_root() {
    type Edit = fn(&mut Block<TxEnvelope>);
    let edits: [(&str, Edit); 6] = [
        ("no ommers", |block| block.body.ommers.push(Header::default())),
        ("state root", |block| block.body.withdrawals.as_mut().unwrap()[0].amount += 1),
        ("gas used", |block| block.body.transactions.truncate(5)),
        ("nonce", |block| block.body.transactions.push(block.body.transactions[0].clone())),
        ("invalid signature", |block| resign(block, |signature| Signature::new(U256::ZERO, signature.s(), false))),
        ("invalid signature", |block| {
            let order = alloy_consensus::crypto::SECP256K1N_HALF * U256::from(2) + U256::ONE;
            resign(block, |low| Signature::new(low.r(), order - low.s(), !low.v()));
        }),
    ];
    let parts = generate(6, 0);
    for (cause, edit) in edits {
        let error = refusal_after(&parts, |block| {
            edit(block);
            block.header.transactions_root = calculate_transaction_root(&block.body.transactions);
            block.header.withdrawals_root = block.body.calculate_withdrawals_root();
        });
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

fn resign(block: &mut Block<TxEnvelope>, change: impl FnOnce(Signature) -> Signature) {
    let transfer = block.body.transactions[0].as_legacy().unwrap();
    block.body.transactions[0] = TxLegacy::clone(transfer.tx()).into_signed(change(*transfer.signature())).into();
}

#[test]
fn an_input_of_the_wrong_length_is_refused() {
    let bytes = generate(7, 0).input().bytes;
    assert!((0..bytes.len()).all(|length| matches!(verify(&bytes[..length]), Err(Error::Input))));
    assert!(matches!(verify(&[&bytes[..], &[0; 4]].concat()), Err(Error::Input)));
    assert!(matches!(verify(&[0xff; 64]), Err(Error::Input)));
}
