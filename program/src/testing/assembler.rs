//! Assembles RV32IM text, with registers `x0` to `x31`, labels, and `;` or a new line between instructions.

use std::collections::HashMap;

use openvm_instructions::{exe::VmExe, program::Program as Transpiled};
use openvm_sdk_config::TranspilerConfig;

use crate::{Config, Program};

/// Where the `input` pseudo-instruction puts the first read: a word with its length, then its bytes.
pub const DATA: u32 = 0x1_0000;
const BASE: u32 = 0x1000;

const ALU: [&str; 8] = ["add", "sll", "slt", "sltu", "xor", "srl", "or", "and"];
const ALU_IMMEDIATE: [&str; 8] = ["addi", "slli", "slti", "sltiu", "xori", "srli", "ori", "andi"];
const MULTIPLY: [&str; 8] = ["mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu"];
const LOAD: [&str; 6] = ["lb", "lh", "lw", "", "lbu", "lhu"];
const STORE: [&str; 3] = ["sb", "sh", "sw"];
const BRANCH: [&str; 8] = ["beq", "bne", "", "", "blt", "bge", "bltu", "bgeu"];

/// Besides RV32IM there are `input` (which uses `x30` and `x31`, and takes 1 to 4,092 bytes), `reveal base,
/// source, offset`, `exit code` and `raw word`.
///
/// # Panics
/// On text that it does not understand.
pub fn assemble(source: &str, config: Config) -> Program {
    let input = "next_read; lui x31, 16; hint_word x31; lw x30, 0(x31); addi x30, x30, 3; srli x30, x30, 2
                 addi x31, x31, 4; hint_buffer x31, x30";
    let source = source.replace("input", input);
    let (mut labels, mut lines) = (HashMap::new(), Vec::new());
    for line in source.split([';', '\n']) {
        let mut parts: Vec<_> = line.split(':').collect();
        let words: Vec<_> = parts.pop().unwrap().split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
        labels.extend(parts.iter().map(|label| (label.trim(), lines.len() as u32)));
        lines.extend((!words.is_empty()).then_some(words));
    }
    let words: Vec<_> = lines.iter().zip(0..).map(|(line, index)| encode(line, index, &labels)).collect();
    let transpiled = config.app.app_vm_config.transpiler().transpile(&words).unwrap();
    let exe = VmExe::new(Transpiled::new_without_debug_infos_with_option(&transpiled, BASE)).with_pc_start(BASE);
    Program::from_exe(exe, config).unwrap()
}

fn encode(line: &[&str], index: u32, labels: &HashMap<&str, u32>) -> u32 {
    let operand = |position: usize| match line.get(position) {
        Some(word) if labels.contains_key(word) => labels[word].wrapping_sub(index).wrapping_mul(4),
        Some(word) => word.trim_start_matches('x').parse::<i64>().unwrap_or_else(|_| panic!("in {line:?}")) as u32,
        None => 0,
    };
    let [a, b, c] = [1, 2, 3].map(operand);
    let i_type = |opcode: u32, funct3: u32, rd: u32, rs1: u32, rest: u32| {
        rest << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
    };
    let bits = |value: u32, from: u32, width: u32| (value >> from) & ((1 << width) - 1);
    let among = |names: &[&str]| names.iter().position(|name| *name == line[0]).map(|funct3| funct3 as u32);
    if let Some(funct3) = among(&ALU) {
        i_type(0x33, funct3, a, b, c)
    } else if let Some(funct3) = among(&MULTIPLY) {
        i_type(0x33, funct3, a, b, c | 0x20)
    } else if let Some(funct3) = among(&ALU_IMMEDIATE) {
        i_type(0x13, funct3, a, b, c)
    } else if let Some(funct3) = among(&LOAD) {
        i_type(0x03, funct3, a, c, b)
    } else if let Some(funct3) = among(&STORE) {
        i_type(0x23, funct3, b & 31, c, b & !31 | a)
    } else if let Some(funct3) = among(&BRANCH) {
        i_type(0x63, funct3, c & 30 | bits(c, 11, 1), a, bits(c, 12, 1) << 11 | bits(c, 5, 6) << 5 | b)
    } else {
        match line[0] {
            "sub" => i_type(0x33, 0, a, b, c | 0x400),
            "sra" => i_type(0x33, 5, a, b, c | 0x400),
            "srai" => i_type(0x13, 5, a, b, c | 0x400),
            "lui" => b << 12 | a << 7 | 0x37,
            "auipc" => b << 12 | a << 7 | 0x17,
            "jal" => bits(b, 20, 1) << 31 | bits(b, 1, 10) << 21 | bits(b, 11, 1) << 20 | b & 0xff000 | a << 7 | 0x6f,
            "jalr" => i_type(0x67, 0, a, c, b),
            "raw" => a,
            "exit" => i_type(0x0b, 0, 0, 0, a),
            "hint_word" => i_type(0x0b, 1, a, 0, 0),
            "hint_buffer" => i_type(0x0b, 1, a, b, 1),
            "reveal" => i_type(0x0b, 2, a, b, c),
            "next_read" => i_type(0x0b, 3, 0, 0, 0),
            _ => panic!("unknown instruction {line:?}"),
        }
    }
}
