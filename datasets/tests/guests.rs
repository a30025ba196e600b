//! What the example guests reveal, against published vectors and against other libraries on the host.

use std::fs;
use std::io::Read;

use flate2::read::ZlibDecoder;
use num_bigint::BigUint;
use optiprof_datasets::{Guest, signatures};
use optiprof_program::{Config, Input, Interpreter, Program, RunError};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha3::{Digest, Keccak256};

fn revealed(guest: Guest, input: &[u8]) -> Result<Vec<u8>, RunError> {
    let elf = fs::read(format!("{}/../guests/bin/{}.elf", env!("CARGO_MANIFEST_DIR"), guest.name())).unwrap();
    let program = Program::from_elf(&elf, Config::default()).unwrap();
    Ok(Interpreter::new(&program, &Input::from_bytes("", input), 1 << 26).finish()?.public_values)
}

fn assert_reveals(guest: Guest, input: &[u8], expected: &[u8]) {
    let mut expected = expected.to_vec();
    expected.resize(32, 0);
    assert_eq!(revealed(guest, input).unwrap(), expected, "on {} bytes", input.len());
}

/// Generated inputs of several shapes, cut at any byte, and the extremes.
fn raw_inputs(guest: Guest) -> impl Iterator<Item = Vec<u8>> {
    let cut = move |(bytes, seed)| guest.generate(3_000, seed)[..bytes].to_vec();
    [0, 1, 135, 136, 2_047, 2_560].into_iter().zip(0..).map(cut).chain([vec![0; 200], vec![0xff; 200]])
}

fn hash(items: impl IntoIterator<Item = u32>) -> u32 {
    items.into_iter().fold(0, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

#[test]
fn keccak_reveals_the_digest() {
    let of_nothing = hex::decode("c5d2460186f7233c927e7db2dcc703c0e500b653ca82273b7bfad8045d85a470").unwrap();
    assert_reveals(Guest::Keccak, b"", &of_nothing);
    for input in raw_inputs(Guest::Keccak) {
        assert_reveals(Guest::Keccak, &input, &Keccak256::digest(&input));
    }
}

#[test]
fn sha256_is_the_same_in_software_and_by_the_extension() {
    let guests = concat!(env!("CARGO_MANIFEST_DIR"), "/../guests");
    let config = Config::from_toml(&fs::read_to_string(format!("{guests}/sha256-extension/openvm.toml")).unwrap());
    let elf = fs::read(format!("{guests}/bin/sha256-extension.elf")).unwrap();
    let program = Program::from_elf(&elf, config.unwrap()).unwrap();
    for input in raw_inputs(Guest::Sha256Extension) {
        let outcome = Interpreter::new(&program, &Input::from_bytes("", &input), 1 << 20).finish().unwrap();
        assert_reveals(Guest::Sha256, &input, &outcome.public_values);
    }
}

#[test]
fn u256_agrees_with_unbounded_integers() {
    let power = |exponent: u32| BigUint::from(1u8) << exponent;
    let (wrap, prime) = (power(256), power(255) - 19u8);
    for input in raw_inputs(Guest::U256) {
        let [mut sum, mut product, mut residue, mut quotients, mut squares] =
            [input.len(), 1, 1, 0, 0].map(BigUint::from);
        for word in input.chunks(32).map(BigUint::from_bytes_le) {
            sum = (sum + &word) % &wrap;
            product = (product * (&word | power(0)) + &wrap - &sum) % &wrap;
            squares += &word * &word;
            residue = (residue * &word + &sum) % &prime;
            if word >= power(128) {
                quotients += &product / (word >> 128);
            }
        }
        let all: BigUint = sum ^ product ^ residue ^ quotients ^ (&squares >> 256) ^ squares;
        assert_reveals(Guest::U256, &input, &(all % &wrap).to_bytes_le());
    }
}

#[test]
fn ecrecover_finds_the_signers() {
    // The transaction in EIP-155's example, and its sender.
    let published = hex::decode(concat!(
        "daf5a779ae972f972197303d7b574746c7ef83eadac0f2791ad23db92e4c8e53",
        "28ef61340bd939bc2195fe537567866003e1a15d3c71ff63e1590620aa636276",
        "67cbe9d8997f761aecb703304b3800ccf555c9f3dc64214b297fb1966a3b6d83",
        "00"
    ));
    let sender = hex::decode("9d8a62f656a8d1615c1294fd71e9cfb3e4855a4f").unwrap();
    let made = signatures::signed(&mut ChaCha8Rng::seed_from_u64(0));
    let (unsigned, short) = ([0; signatures::RECORD_BYTES], [7; 40]);
    let input = [&published.unwrap()[..], &unsigned, &made.record, &short].concat();
    assert_reveals(
        Guest::Ecrecover,
        &input,
        &Keccak256::digest([&sender[..], &unsigned, &made.signer, &short].concat()),
    );
}

#[test]
fn matmul_reveals_the_product() {
    for input in raw_inputs(Guest::Matmul) {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
        let words: Vec<_> = input.chunks(4).map(word).collect();
        let order = (words.len() as f64 / 2.0).sqrt().ceil() as usize;
        let cell = |matrix, row, column| words[((matrix * order + row) * order + column) % words.len()];
        let dot = |at| (0..order).map(|inner| cell(0, at / order, inner) * cell(1, inner, at % order)).sum::<u128>();
        let expected = [hash((0..order * order).map(|at| dot(at) as u32)), order as u32];
        assert_reveals(Guest::Matmul, &input, expected.map(u32::to_le_bytes).as_flattened());
    }
}

#[test]
fn inflate_unpacks_zlib_data_and_nothing_else() {
    for (bytes, seed) in [0, 100, 3_000, 3_000, 20_000].into_iter().zip(0..) {
        let (packed, mut plain) = (Guest::Inflate.generate(bytes, seed), Vec::new());
        ZlibDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
        let expected = [hash(plain.iter().map(|&byte| byte.into())), plain.len() as u32, packed.len() as u32];
        assert_reveals(Guest::Inflate, &packed, expected.map(u32::to_le_bytes).as_flattened());
        assert!(matches!(revealed(Guest::Inflate, &packed[..packed.len() - 1]), Err(RunError::Exit { .. })));
    }
}
