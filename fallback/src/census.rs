//! Finds the memory that the stock VM's segments commit to, which OpenVM's metering only estimates.

use std::collections::BTreeMap;

use optiprof_program::{Input, Instruction, Interpreter, Program, RunError, Space};

use crate::{Hashes, Touched, Tree};

/// A plain run, several times faster than one that keeps a clock.
pub struct Census<'a> {
    interpreter: Interpreter<'a>,
    hashes: Hashes,
    /// By instruction.
    executions: Vec<u64>,
}

impl<'a> Census<'a> {
    pub fn new(program: &'a Program, input: &Input, max_instructions: u64) -> Self {
        let (interpreter, executions) =
            (Interpreter::new(program, input, max_instructions), vec![0; program.instructions().len()]);
        let (tree, mut memory) = (Tree::new(&program.config), Space::ALL.map(|space| interpreter.vm.bytes(space)));
        memory[1] = &memory[1][..program.image_end() as usize];
        Self { hashes: Hashes::new(tree, &tree.image(memory)), interpreter, executions }
    }

    /// How often each instruction has run, by pc.
    pub fn executions(&self) -> BTreeMap<u32, u64> {
        let counts = self.executions.iter().enumerate().filter(|(_, count)| **count > 0);
        counts.map(|(index, &count)| (self.interpreter.vm.program.pc(index), count)).collect()
    }

    /// Runs a segment, to the guest's end or until the run is `stop` instructions long. Returns the rows of the
    /// boundary, Merkle and Poseidon2 AIRs.
    pub fn segment(&mut self, stop: u64) -> Result<[u64; 3], RunError> {
        let interpreter = &mut self.interpreter;
        let program = interpreter.vm.program;
        let mut touched = Touched::new(&program.config, 0);
        while !interpreter.ended && interpreter.instructions < stop {
            let (index, instruction) = (program.index(interpreter.cpu.pc), program.at(interpreter.cpu.pc));
            let effect = interpreter.step(instruction)?;
            self.executions[index] += 1;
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
