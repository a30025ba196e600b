//! Where `y = x ^ c` has a cell and `x` is only ever xored, `x` needs none: it is `y ^ c`.
//!
//! Sound: the xor of bits is a bit, and it takes the place of `x` in every gate. An xor that grows too long for one
//! constraint is cut in two at a new bit.

use optiprof_chip::{Lemma, Logic, Polynomial, Relation, Slot, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::Builder;
use super::gate::{FLAT, Gate};

/// A cell in more xors than this would lengthen too many of them.
const MAX_USES: usize = 3;
/// The cells in one constraint's xor, and in two that share a cell.
const ONE_CONSTRAINT: usize = 2 * FLAT;
const TWO_CONSTRAINTS: usize = 2 * (ONE_CONSTRAINT - 1);

type Definitions = FxHashMap<Slot, Gate>;

/// The gate that the entry makes zero, if that is an xor of cells.
fn as_xor(logic: &Logic) -> Option<Gate> {
    let Logic::Same(sides) = logic else { return None };
    Some(sides.iter().flatten().copied().collect()).filter(Gate::is_xor)
}

fn gates(logic: &mut Logic) -> &mut [optiprof_chip::Gate] {
    match logic {
        Logic::Number { bits, .. } => bits,
        Logic::Same(sides) => sides,
    }
}

/// No defined cell is in a product.
fn substitute(gate: &[[Slot; 3]], definitions: &Definitions) -> Gate {
    let parts =
        gate.iter().map(|product| definitions.get(&product[2]).map_or(std::slice::from_ref(product), |own| &own.0[..]));
    parts.flatten().copied().collect()
}

impl Builder {
    pub fn rebase(&mut self) {
        let mut definitions = self.definitions();
        if definitions.is_empty() {
            return;
        }
        while self.drop_unfit(&mut definitions) {}
        let xors = self.netlist.logic.iter().map(|logic| Some(substitute(&as_xor(logic)?.0, &definitions)));
        let xors: Vec<_> = xors.collect();
        if definitions.len() <= xors.iter().flatten().filter(|xor| xor.cells().len() > ONE_CONSTRAINT).count() {
            return;
        }
        let mut rests = FxHashMap::default();
        for (index, xor) in xors.into_iter().enumerate() {
            let Some(mut xor) = xor else {
                gates(&mut self.netlist.logic[index])
                    .iter_mut()
                    .for_each(|gate| *gate = substitute(gate, &definitions).0.to_vec());
                continue;
            };
            if xor.cells().len() > ONE_CONSTRAINT {
                let rest = self.cut_off(&xor.cells()[..ONE_CONSTRAINT - 1]);
                rests.insert(index, self.netlist.logic.len());
                self.netlist.logic.push(Logic::Same(rest.sides()));
                xor = xor.xor(&rest);
            }
            self.netlist.logic[index] = Logic::Same(xor.sides());
        }
        for lemma in &mut self.lemmas {
            if let Lemma::Restated { by, .. } = lemma {
                by.extend(Vec::from_iter(by.iter().filter_map(|(bit, logic)| Some((*bit, *rests.get(logic)?)))));
            }
        }
        for (_, relation) in &mut self.relations {
            if matches!(relation, Relation::Range { value, .. } if value.terms.iter().any(|term| definitions.contains_key(&term.0)))
            {
                *relation = Relation::Zero(Polynomial::default());
            }
        }
    }

    /// One for each short xor that has a cell to spare. None is in terms of a cell that another defines.
    fn definitions(&self) -> Definitions {
        let xors: Vec<_> = self.netlist.logic.iter().filter_map(as_xor).collect();
        let mut uses = FxHashMap::<_, usize>::default();
        xors.iter().flat_map(Gate::cells).for_each(|cell| *uses.entry(cell).or_default() += 1);
        let (mut definitions, mut kept) = (Definitions::default(), FxHashSet::default());
        for xor in xors {
            let cells = xor.cells();
            let is_spare = |cell: &&Slot| {
                uses[cell] <= MAX_USES && !kept.contains(*cell) && !self.netlist.multiplied.contains(cell)
            };
            let is_free = cells.len() <= FLAT + 1 && !cells.iter().any(|cell| definitions.contains_key(cell));
            if let Some(&cell) = cells.iter().filter(is_spare).min_by_key(|cell| uses[cell]).filter(|_| is_free) {
                definitions.insert(cell, xor.xor(&cell.into()));
                kept.extend(cells);
            }
        }
        definitions
    }

    /// Drops the definitions that would make a gate too large for its constraint, and says whether there were any.
    fn drop_unfit(&mut self, definitions: &mut Definitions) -> bool {
        let (before, mut unfit) = (definitions.len(), Vec::new());
        for logic in &mut self.netlist.logic {
            let mut judge = |gate: &[[Slot; 3]], most: usize| {
                if substitute(gate, definitions).cells().len() > most {
                    unfit.extend(gate.iter().map(|product| product[2]));
                }
            };
            match as_xor(logic) {
                Some(xor) => judge(&xor.0, TWO_CONSTRAINTS),
                None => gates(logic).iter().for_each(|gate| judge(gate, FLAT)),
            }
        }
        unfit.iter().for_each(|cell| _ = definitions.remove(cell));
        definitions.len() < before
    }

    /// The xor of the cells and of a new bit that makes it zero.
    fn cut_off(&mut self, cells: &[Slot]) -> Gate {
        let sum = self.evidence.push_unsampled(Step::Sum(cells.iter().map(|&cell| cell.into()).sum()));
        cells.iter().fold(self.bit(sum, 0), |xor, &cell| xor.xor(&cell.into()))
    }
}
