//! A guest that runs an instruction of every chip of OpenVM's extensions, and every kind of hint.

use num_bigint::BigUint;
use optiprof_program::testing::{DATA, assemble};
use optiprof_program::{Config, Input, Program};

const BN254: &str = "21888242871839275222246405745257275088696311157297823662689037894645226208583";
const BN254_ORDER: &str = "21888242871839275222246405745257275088548364400416034343698204186575808495617";
/// It takes 48 bytes, which OpenVM has other chips for.
const BLS12_381: &str = "4002409555221667393417789825735904156556882819939007885332058136124031650490837864442687629129015664037894272559787";
/// The generator of BN254's second group.
const G2: [&str; 4] = [
    "10857046999023057135944570762232829481370756359578518086990519993285655852781",
    "11559732032986387107991004021392285783925812861821192530917403151452391805634",
    "8495653923123431417604973247489272438418190587263600148770280649306958101930",
    "4082367875863433681332203403145435568316851327593401208105741076214120093531",
];

pub fn config() -> Config {
    let extensions = format!(
        r#"[app_vm_config.keccak]
        [app_vm_config.sha2]
        [app_vm_config.bigint]
        [app_vm_config.modular]
        supported_moduli = ["{BN254}", "{BLS12_381}"]
        [app_vm_config.fp2]
        supported_moduli = [["Fp2", "{BN254}"]]
        [app_vm_config.pairing]
        supported_curves = ["Bn254"]
        [[app_vm_config.ecc.supported_curves]]
        struct_name = "G1"
        modulus = "{BN254}"
        scalar = "{BN254_ORDER}"
        a = "0"
        b = "3""#
    );
    Config::from_toml(&(Config::default().text + &extensions)).unwrap()
}

/// The opcode, `funct3` and `funct7` of each instruction. `wide` ones are for the second modulus.
const ENCODINGS: [(&str, [u32; 3]); 27] = [
    ("keccakf", [0x0b, 4, 0]),
    ("xorin", [0x0b, 4, 1]),
    ("sha256", [0x0b, 4, 2]),
    ("sha512", [0x0b, 4, 3]),
    ("add256", [0x0b, 5, 0]),
    ("sll256", [0x0b, 5, 5]),
    ("sltu256", [0x0b, 5, 9]),
    ("mul256", [0x0b, 5, 10]),
    // Its `rd` holds the low bits of the distance.
    ("beq256", [0x0b, 6, 0]),
    ("mod_add", [0x2b, 0, 0]),
    ("mod_mul", [0x2b, 0, 2]),
    ("mod_div", [0x2b, 0, 3]),
    ("mod_is_equal", [0x2b, 0, 4]),
    ("mod_setup", [0x2b, 0, 5]),
    ("hint_non_residue", [0x2b, 0, 6]),
    ("hint_root", [0x2b, 0, 7]),
    ("wide_mul", [0x2b, 0, 8 + 2]),
    ("wide_setup", [0x2b, 0, 8 + 5]),
    ("unlisted_mul", [0x2b, 0, 16 + 2]),
    ("ec_add", [0x2b, 1, 0]),
    ("ec_double", [0x2b, 1, 1]),
    ("ec_setup", [0x2b, 1, 2]),
    ("fp2_add", [0x2b, 2, 0]),
    ("fp2_mul", [0x2b, 2, 2]),
    ("fp2_div", [0x2b, 2, 3]),
    ("fp2_setup", [0x2b, 2, 4]),
    ("hint_final_exp", [0x2b, 3, 0]),
];

/// Points `x1` to the modulus and a zero, `x2` to the wide modulus, `x3` to the generator and its negation, `x4` to
/// the generator again, `x5` to the pairing's two slices, and `x6` to `x9` to zeros. `x10` is the number of rounds.
const PRELUDE: &str = "input; lw x10, 0(x31); addi x1, x31, 4; addi x2, x1, 64; addi x3, x2, 48; addi x4, x3, 128
    addi x5, x4, 320; lui x6, 32; addi x7, x6, 260; addi x8, x7, 256; addi x9, x8, 256";

/// Assembles `body`, whose extension instructions take three registers each, after the [`PRELUDE`].
pub fn program_of(body: &str) -> Program {
    let encode = |line: &str| {
        let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
        let name = words.next()?;
        let (_, [opcode, funct3, funct7]) = ENCODINGS.iter().find(|encoding| encoding.0 == name)?;
        let [rd, rs1, rs2] = [(); 3].map(|()| words.next().unwrap()[1..].parse::<u32>().unwrap());
        Some(format!("raw {}", funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode))
    };
    let lines: Vec<_> = body.split([';', '\n']).map(|line| encode(line).unwrap_or(line.to_owned())).collect();
    assemble(&format!("{PRELUDE}; {}; exit 0", lines.join(";")), config())
}

/// Every result feeds the next, and the way through a round depends on a comparison and a branch of an extension.
pub fn program() -> Program {
    program_of(
        "mod_setup x8, x1, x0; mod_setup x8, x1, x1; mod_setup x11, x1, x2; wide_setup x8, x2, x1
         fp2_setup x8, x1, x0; fp2_setup x8, x1, x1; ec_setup x8, x1, x3; ec_setup x8, x1, x0
         addi x11, x5, 8; hint_final_exp x0, x5, x11; addi x11, x0, 48; hint_buffer x6, x11
         hint_non_residue x0, x0, x0; addi x11, x0, 8; hint_buffer x7, x11
         round:
         ec_double x4, x4, x0; ec_add x4, x4, x3
         addi x11, x0, 64; xorin x6, x4, x11; keccakf x6, x0, x0; sha256 x7, x7, x6; sha512 x7, x7, x6
         add256 x8, x7, x6; mul256 x8, x8, x7; sltu256 x7, x8, x6; sll256 x8, x8, x7
         wide_mul x8, x8, x6; fp2_add x8, x8, x7; fp2_mul x8, x8, x6; fp2_div x8, x8, x4
         mod_add x8, x8, x7; mod_mul x8, x8, x6; mod_div x8, x8, x4
         hint_root x0, x8, x0; addi x11, x0, 9; hint_buffer x7, x11
         addi x12, x0, 8; addi x13, x7, 0
         sum:
         lw x14, 0(x13); add x15, x15, x14; xor x16, x16, x15; addi x13, x13, 4; addi x12, x12, -1; bne x12, x0, sum
         andi x14, x15, 1; sw x14, 0(x9); mod_is_equal x17, x9, x0; beq x17, x0, odd; lw x16, 4(x8)
         odd:
         beq256 x8, x9, x0; sw x16, 0(x6)
         addi x10, x10, -1; bne x10, x0, round
         reveal x0, x15, 0; reveal x0, x16, 4",
    )
}

pub fn input(rounds: u32) -> Input {
    let number = |digits: &str| digits.parse::<BigUint>().unwrap();
    let padded = |number: BigUint, length: usize| {
        let mut bytes = number.to_bytes_le();
        bytes.resize(length, 0);
        bytes
    };
    let generator = || [1u32, 2].map(BigUint::from);
    let points = [generator(), [1u32.into(), number(BN254) - 2u32], generator()].into_iter().flatten();
    let points = points.chain([G2, G2].into_iter().flatten().map(number)).flat_map(|number| padded(number, 32));
    let first_point = DATA + 8 + 64 + 48;
    let slices = [first_point, 2, first_point + 3 * 64, 2].map(u32::to_le_bytes).concat();
    let moduli = [padded(number(BN254), 64), padded(number(BLS12_381), 48)].concat();
    Input::from_bytes("", &[rounds.to_le_bytes().to_vec(), moduli, points.collect(), slices].concat())
}
