//! The sparse trie against alloy's builder of whole tries.

use std::collections::BTreeMap;

use alloy_primitives::{B256, Bytes, keccak256};
use alloy_trie::proof::ProofRetainer;
use alloy_trie::{HashBuilder, Nibbles};
use ethereum_verifier::Error;
use ethereum_verifier::trie::{Change, Nodes};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

type Entries = BTreeMap<B256, Vec<u8>>;

/// The root, and the nodes on the way to each of `proved`.
fn build<'a>(entries: &Entries, proved: impl IntoIterator<Item = &'a B256>) -> (B256, Vec<Bytes>) {
    let mut builder = HashBuilder::default()
        .with_proof_retainer(ProofRetainer::new(proved.into_iter().map(Nibbles::unpack).collect()));
    entries.iter().for_each(|(key, value)| builder.add_leaf(Nibbles::unpack(key), value));
    (builder.root(), builder.take_proof_nodes().into_nodes_sorted().into_iter().map(|(_, node)| node).collect())
}

fn index(witness: &[Bytes]) -> Nodes<'_> {
    Nodes::new(&witness.iter().map(|node| &node[..]).collect::<Vec<_>>())
}

/// Keys that differ in few nibbles make extensions, and with short values, nodes that stand in their parents.
fn random_key(rng: &mut ChaCha8Rng) -> B256 {
    let mut key = B256::ZERO;
    for byte in [0, 1, 14, 30, 31] {
        key[byte] = [0, 0, 0, 0, 0x01, 0x10, 0xf1][rng.random_range(0..7)];
    }
    key
}

fn random_value(rng: &mut ChaCha8Rng) -> Vec<u8> {
    (0..[1, 2, 26, 80][rng.random_range(0..4)]).map(|_| rng.random()).collect()
}

#[test]
fn reads_and_edits_agree_with_a_whole_trie() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for round in 0..400 {
        let mut entries: Entries = (0..round % 25).map(|_| (random_key(rng), random_value(rng))).collect();
        let (root, witness) = build(&entries, entries.keys());
        let nodes = index(&witness);

        let mut keys: Vec<_> = (0..round % 7).map(|_| random_key(rng)).chain(entries.keys().copied()).collect();
        keys.sort();
        keys.dedup();
        for key in &keys {
            assert_eq!(nodes.get(&root, key).unwrap(), entries.get(key).map(Vec::as_slice));
        }

        let removals = [0.2, 0.8, 1.0][round % 3];
        keys.retain(|_| rng.random_bool(0.8));
        let change = |key| Change { key, value: (!rng.random_bool(removals)).then(|| random_value(rng)) };
        let changes: Vec<_> = keys.into_iter().map(change).collect();
        for Change { key, value } in &changes {
            match value {
                Some(value) => entries.insert(*key, value.clone()),
                None => entries.remove(key),
            };
        }
        assert_eq!(nodes.root_after(&root, &changes).unwrap(), build(&entries, []).0, "round {round}");
    }
}

#[test]
fn a_collapse_needs_the_sibling_unless_a_write_prevents_it() {
    let [removed, sibling, added] = [0x10, 0x20, 0x30].map(B256::repeat_byte);
    let (root, witness) = build(&[(removed, vec![1]), (sibling, vec![2])].into(), [&removed]);
    let nodes = index(&witness);
    assert!(matches!(nodes.get(&root, &sibling), Err(Error::MissingNode(_))));
    assert_eq!(nodes.get(&root, &added).unwrap(), None);

    let changes = [Change { key: removed, value: None }, Change { key: added, value: Some(vec![3]) }];
    assert!(matches!(nodes.root_after(&root, &changes[..1]), Err(Error::MissingNode(_))));
    let (expected, _) = build(&[(sibling, vec![2]), (added, vec![3])].into(), []);
    assert_eq!(nodes.root_after(&root, &changes).unwrap(), expected);
}

#[test]
fn a_malformed_node_is_an_error() {
    let empty: &[u8] = &[];
    let (one_item, empty_path, short_leaf) = (&[0xc1, 0x80], &[0xc2, 0x80, 0x80], &[0xc2, 0x20, 0x01]);
    let (empty_extension, short_branch) = (&[0xc2, 0x00, 0x80], &[0xc3, 0x80, 0x80, 0x80]);
    for node in [empty, one_item, empty_path, short_leaf, empty_extension, short_branch] {
        let (nodes, root, key) = (Nodes::new(&[node]), keccak256(node), B256::repeat_byte(0xff));
        assert!(nodes.get(&root, &key).is_err(), "{node:?}");
        assert!(nodes.root_after(&root, &[Change { key, value: None }]).is_err(), "{node:?}");
    }
}
