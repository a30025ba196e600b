//! The one cost model: predicted proving time on our device, in units of one trace cell.

use optiprof_program::{AluOp, Instruction};

use crate::{Circuit, Linear};

pub const CELL: f32 = 1.0;
pub const MESSAGE: f32 = 1.1;
pub const FIELD: f32 = 0.02;
const CONSTRAINT: f32 = 0.05;
/// A term is two nodes. A lookup's is also evaluated when the tables are counted.
pub const MESSAGE_TERM: f32 = 4.0 * NODE;
pub const CONSTRAINT_TERM: f32 = 2.0 * NODE;
/// A range lookup.
pub const LOOKUP: f32 = MESSAGE + 2.0 * FIELD;
/// Half of a lookup that checks two bytes.
pub const BYTE_CHECK: f32 = (MESSAGE + 4.0 * FIELD) / 2.0;
/// The two messages of a memory access.
pub const ACCESS: f32 = 2.0 * (MESSAGE + 7.0 * FIELD);
/// A register's fields in one message of carried state.
pub const CARRIED: f32 = crate::REGISTER_FIELDS as f32 * FIELD;
/// A second of proving on two cores.
pub const SECOND: f32 = 26e6;
/// For the time of a whole proof: a node of a row's expressions, a segment at a stacked height of 21, and running one
/// instruction.
pub const NODE: f32 = 0.01;
pub const SEGMENT: f32 = 1.5 * SECOND;
pub const INSTRUCTION: f32 = 1.5;

/// What a message costs on OpenVM's own device.
pub const OPENVM_MESSAGE: u64 = 6;

/// What a stock message has on average.
const STOCK_FIELDS: f32 = 4.0;

pub fn row(circuit: &Circuit) -> f32 {
    let fields = || circuit.messages.iter().flat_map(|message| &message.fields);
    let extra_terms = |linear: &Linear| linear.terms.len().saturating_sub(1);
    let constraint_terms = circuit.constraints.iter().flat_map(|constraint| constraint.linears()).map(extra_terms);
    CELL * circuit.columns.len() as f32
        + MESSAGE * circuit.messages.len() as f32
        + FIELD * fields().count() as f32
        + MESSAGE_TERM * fields().map(extra_terms).sum::<usize>() as f32
        + CONSTRAINT * circuit.constraints.len() as f32
        + CONSTRAINT_TERM * constraint_terms.sum::<usize>() as f32
}

/// The cells and messages that AIRs of this size add to a leaf proof: some once, and some for each segment.
pub fn leaf(columns: usize, messages: usize, segments: usize) -> [u64; 2] {
    let cells = columns * (62 + 429 * segments) + messages * (455 + 720 * segments);
    [cells, columns * (54 + 47 * segments) + messages * (395 + 147 * segments)].map(|count| count as u64)
}

/// What a chip adds to the leaf proof of one segment.
pub fn recursion(columns: usize, messages: usize) -> f32 {
    let [cells, messages] = leaf(columns, messages, 1);
    CELL * cells as f32 + MESSAGE * messages as f32
}

pub fn stock_row(instruction: Instruction) -> f32 {
    let (columns, messages) = stock_size(instruction);
    CELL * columns as f32 + (MESSAGE + STOCK_FIELDS * FIELD) * messages as f32
}

/// What every segment pays for a row of the pin or of the table of sites.
pub fn table_row(fields: usize) -> f32 {
    CELL + MESSAGE + (CELL + FIELD) * fields as f32
}

/// The columns and messages of the stock row. System instructions count as nothing, since no chip saves them.
pub fn stock_size(instruction: Instruction) -> (usize, usize) {
    match instruction {
        Instruction::Alu { op, .. } => match op {
            AluOp::Add | AluOp::Sub | AluOp::Xor | AluOp::Or | AluOp::And => (36, 20),
            AluOp::Sll | AluOp::Srl | AluOp::Sra => (53, 24),
            AluOp::Slt | AluOp::Sltu | AluOp::Equal => (37, 18),
            AluOp::Mul => (31, 19),
            AluOp::Mulh | AluOp::Mulhsu | AluOp::Mulhu => (39, 24),
            AluOp::Div | AluOp::Divu | AluOp::Rem | AluOp::Remu => (59, 25),
        },
        Instruction::Load { signed: true, .. } => (36, 18),
        Instruction::Load { .. } | Instruction::Store { .. } => (41, 17),
        Instruction::Branch { test: AluOp::Equal, .. } => (26, 11),
        Instruction::Branch { .. } => (32, 13),
        Instruction::Constant { .. } | Instruction::Jump { .. } => (18, 10),
        Instruction::JumpRegister { .. } => (28, 16),
        Instruction::System(_) => (0, 0),
    }
}
