//! Fills a chip's rows from their records, a batch at a time. Each step runs on all of a batch's rows at once.

use optiprof_program::{AluOp, F};
use p3_field::PrimeCharacteristicRing;

use crate::lanes::{self, LANES, Packed};
use crate::{Circuit, Linear, Lookup, Message, Slot, Step};

/// The steps that some column needs. Their slots are renamed to registers, which are used again once their values are
/// dead, so that a batch stays in the cache however long the chip is.
pub struct Filler<'a> {
    operations: Vec<Operation>,
    registers: usize,
    width: usize,
    /// The columns that hold an inverse which no step reads. They get its operand, and are inverted together.
    inverses: Vec<usize>,
    lookups: Vec<(&'a Message, Vec<Sum>)>,
}

struct Operation {
    step: Step,
    register: u32,
    /// Where the record has the value, for a step that reads the machine.
    input: Option<u32>,
    column: Option<u32>,
}

/// Of columns, in the field.
struct Sum {
    terms: Vec<(usize, F)>,
    constant: F,
}

type Integers = [i64; LANES];

impl<'a> Filler<'a> {
    pub fn new(steps: &[Step], circuit: &'a Circuit) -> Self {
        let column = |slot: Slot| circuit.columns.binary_search(&slot).ok();
        let operands = |step: &Step| if step.is_recorded() { Default::default() } else { step.operands() };
        let mut last_readers = vec![None; steps.len()];
        let mut live = vec![false; steps.len()];
        circuit.columns.iter().for_each(|slot| live[slot.index()] = true);
        for (index, step) in steps.iter().enumerate().rev() {
            for operand in if live[index] { operands(step) } else { Default::default() } {
                live[operand.index()] = true;
                last_readers[operand.index()].get_or_insert(index);
            }
        }

        let sum = |linear: &Linear| Sum {
            terms: linear
                .terms
                .iter()
                .filter_map(|&(slot, factor)| Some((column(slot)?, F::from_i64(factor))))
                .collect(),
            constant: F::from_i64(linear.constant),
        };
        let lookups = circuit.messages.iter().filter(|message| message.is_lookup());
        let lookups = lookups.map(|message| (message, message.fields.iter().map(sum).collect())).collect();
        let width = circuit.columns.len();
        let mut filler = Self { operations: Vec::new(), registers: 1, width, inverses: Vec::new(), lookups };
        let (mut register_of, mut free, mut input) = (vec![0; steps.len()], Vec::new(), 0);
        for (index, step) in steps.iter().enumerate() {
            input += u32::from(step.is_recorded());
            if !live[index] {
                continue;
            }
            let dying = operands(step)
                .into_iter()
                .filter(|slot| last_readers[slot.index()].take_if(|last| *last == index).is_some());
            free.extend(dying.map(|slot| register_of[slot.index()]));
            // Register 0 takes the values that only a column needs.
            if last_readers[index].is_some() {
                register_of[index] = free.pop().unwrap_or(filler.registers as u32);
                filler.registers = filler.registers.max(register_of[index] as usize + 1);
            }
            let column = column(Slot(index as u32));
            let step = match step.renamed(|slot| Slot(register_of[slot.index()])) {
                Step::Inverse(of) if last_readers[index].is_none() => {
                    filler.inverses.extend(column);
                    Step::Floor { of, shift: 0 }
                }
                step => step,
            };
            let (input, column) = (step.is_recorded().then_some(input), column.map(|column| column as u32));
            filler.operations.push(Operation { step, register: register_of[index], input, column });
        }
        filler
    }

    /// Writes a row for each record, `batch` at a time, which is at most [`LANES`]. `count` hears of each lookup that
    /// a table has.
    pub fn fill(&self, records: &[u32], rows: &mut [F], batch: usize, mut count: impl FnMut(Lookup)) {
        let record_len = records.len() / (rows.len() / self.width);
        let (mut registers, mut columns) = (vec![[0; LANES]; self.registers], vec![Packed::ZERO; self.width]);
        for (records, rows) in records.chunks(batch * record_len).zip(rows.chunks_mut(batch * self.width)) {
            let height = records.len() / record_len;
            let starts: [usize; LANES] = std::array::from_fn(|lane| lane.min(height - 1) * record_len);
            let input = |index: usize| starts.map(|start| i64::from(records[start + index]));
            let sites = input(0);
            for operation in &self.operations {
                let values = match operation.input {
                    Some(index) => input(index as usize),
                    None => apply(&operation.step, &sites, &registers),
                };
                registers[operation.register as usize] = values;
                if let Some(column) = operation.column {
                    columns[column as usize] = lanes::to_field(&values);
                }
            }
            let mut inverses: Vec<_> = self.inverses.iter().map(|&column| columns[column]).collect();
            lanes::invert(&mut inverses);
            self.inverses.iter().zip(inverses).for_each(|(&column, inverse)| columns[column] = inverse);
            lanes::write_rows(&columns, rows);

            let mut fields = [[0; LANES]; 4];
            for (message, sums) in &self.lookups {
                fields.iter_mut().zip(sums).for_each(|(field, sum)| *field = lanes::to_integers(sum.of(&columns)));
                (0..height).filter_map(|lane| message.lookup_of(|field| fields[field][lane])).for_each(&mut count);
            }
        }
    }
}

impl Sum {
    #[inline(always)]
    fn of(&self, columns: &[Packed]) -> Packed {
        self.terms.iter().fold(self.constant.into(), |sum: Packed, &(column, factor)| sum + columns[column] * factor)
    }
}

/// [`Step::apply`] in every lane. A step that is spelt out here gets a loop of its own, which the compiler vectorises.
#[inline(always)]
fn apply(step: &Step, sites: &Integers, registers: &[Integers]) -> Integers {
    macro_rules! each {
        ($step:expr) => {{
            let mut values = [0; LANES];
            for lane in 0..LANES {
                values[lane] = $step.apply(sites[lane] as usize, |slot| registers[slot.index()][lane]);
            }
            values
        }};
    }
    macro_rules! each_alu {
        ($op:expr, $a:expr, $b:expr, $($name:ident)*) => {
            match $op {
                $(AluOp::$name => each!(Step::Alu(AluOp::$name, $a, $b)),)*
                _ => each!(step),
            }
        };
    }
    match *step {
        Step::Constant(constant) => [constant; LANES],
        Step::Alu(op, a, b) => each_alu!(op, a, b, Add Sub Xor Or And Sll Srl Sra Slt Sltu Equal Mul Mulhu),
        Step::Bits { of, shift, width } => each!(Step::Bits { of, shift, width }),
        Step::Floor { of, shift } => each!(Step::Floor { of, shift }),
        Step::Product(a, b) => each!(Step::Product(a, b)),
        Step::Pack(bytes) => each!(Step::Pack(bytes)),
        Step::Sum(ref linear) => {
            let mut sums = [linear.constant; LANES];
            for &(slot, factor) in &linear.terms {
                let terms = sums.iter_mut().zip(&registers[slot.index()]);
                terms.for_each(|(sum, value)| *sum = sum.wrapping_add(value.wrapping_mul(factor)));
            }
            sums
        }
        Step::Inverse(of) => {
            let mut elements = [lanes::to_field(&registers[of.index()])];
            lanes::invert(&mut elements);
            lanes::to_integers(elements[0]).map(i64::from)
        }
        _ => each!(step),
    }
}
