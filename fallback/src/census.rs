//! Finds the memory that the stock VM's segments commit to, which OpenVM's metering only estimates.

use optiprof_program::{Input, Instruction, Interpreter, Program, RunError, Space};

use crate::{Hashes, Touched};

/// A plain run, several times faster than one that keeps a clock.
pub struct Census<'a> {
    interpreter: Interpreter<'a>,
    hashes: Hashes,
}

impl<'a> Census<'a> {
    pub fn new(program: &'a Program, input: &Input, max_instructions: u64) -> Self {
        Self { interpreter: Interpreter::new(program, input, max_instructions), hashes: Hashes::new(program) }
    }

    /// Runs a segment, to the guest's end or until the run is `stop` instructions long. Returns the rows of the
    /// boundary, Merkle and Poseidon2 AIRs.
    pub fn segment(&mut self, stop: u64) -> Result<[u64; 3], RunError> {
        let interpreter = &mut self.interpreter;
        let program = interpreter.vm.program;
        let mut touched = Touched::new(&program.config, 0);
        while !interpreter.ended && interpreter.instructions < stop {
            let instruction = program.at(interpreter.cpu.pc);
            let effect = interpreter.step(instruction)?;
            if let Instruction::System(_) = instruction {
                interpreter.vm.footprint().words().for_each(|(space, pointer)| touched.add(space, pointer));
            } else if let Some((address, _)) = effect.access {
                touched.add(Space::Memory, address);
            }
            touched.add_registers(instruction);
        }
        let (registers, vm) = (interpreter.cpu.registers.map(u32::to_le_bytes), &interpreter.vm);
        let memory = [registers.as_flattened(), vm.bytes(Space::Memory), vm.bytes(Space::PublicValues)];
        let [boundary, merkle] = touched.rows();
        Ok([boundary, merkle, self.hashes.advance(&touched, memory)])
    }
}
