//! Inputs for the `ethereum` guest: converted from what a node returns, or made up.

mod block;
mod error;
mod input;
mod saved;
pub(crate) mod synthetic;

use std::collections::BTreeMap;
use std::path::Path;

use self::block::{Block, Witness};
pub use self::error::{Error, Problem};
pub use self::input::BlockInput;
pub use self::synthetic::{SyntheticBlock, synthetic_block};

/// Converts a file that holds one block and its witness.
pub fn convert(path: impl AsRef<Path>) -> Result<BlockInput, Error> {
    match <[_; 1]>::try_from(convert_all(&[&path])?) {
        Ok([input]) => Ok(input),
        Err(inputs) => Err(Problem::NotOneBlock(inputs.len()).in_file(path.as_ref())),
    }
}

/// Pairs each block in the files with its witness, in whichever file that is. The inputs come in the chain's order.
pub fn convert_all(paths: &[impl AsRef<Path>]) -> Result<Vec<BlockInput>, Error> {
    let mut blocks: Vec<(&Path, Block)> = Vec::new();
    let mut witnesses: Vec<(&Path, Witness)> = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let saved = saved::read(path).map_err(|problem| problem.in_file(path))?;
        blocks.extend(saved.blocks.into_iter().map(|block| (path, block)));
        witnesses.extend(saved.witnesses.into_iter().map(|witness| (path, witness)));
    }

    let mut inputs = BTreeMap::new();
    for (path, block) in &blocks {
        let number = block.header.number;
        let mut partners = witnesses.iter().filter(|(_, witness)| witness.is_for(block)).peekable();
        partners.peek().ok_or_else(|| Problem::NoWitness(number).in_file(path))?;
        for (witness_path, witness) in partners {
            let input = BlockInput::new(block, witness);
            if inputs.get(&number).is_some_and(|other| *other != input) {
                return Err(Problem::Conflict(number).in_file(witness_path));
            }
            inputs.insert(number, input);
        }
    }
    match witnesses.iter().find(|(_, witness)| !blocks.iter().any(|(_, block)| witness.is_for(block))) {
        Some((path, witness)) => Err(Problem::NoBlock(witness.block_number()).in_file(path)),
        None => Ok(inputs.into_values().collect()),
    }
}
