//! One chip: where it is, what it assumes, and what it saves.

use std::cmp::Reverse;

use optiprof_chip::Check;
use optiprof_program::{Instruction, Item, Role};
use serde::Serialize;

use crate::assembly::{disassemble, register};
use crate::claims::claims;
use crate::observation::NO_MEETING;
use crate::values::Values;
use crate::{Basis, CircuitText, Explainer, ratio};

/// Costs are cells, and six for each message.
#[derive(Clone, Debug, Serialize)]
pub struct ChipSummary {
    pub chip: usize,
    /// `path`, `twin`, `family`, `tile` or `bridge`.
    pub kind: &'static str,
    /// A shape is shown by its busiest site, or by the one where it misses most.
    pub pc: u32,
    pub function: String,
    pub sites: usize,
    pub instructions: usize,
    pub columns: usize,
    pub messages: usize,
    pub constraints: usize,
    pub facts: usize,
    pub rows: u64,
    pub misses: u64,
    /// With its share of the bridges.
    pub row_cost: f64,
    pub stock_cost: f64,
    pub factor: Option<f64>,
    /// Of all its rows, as a share of the stock cost of every RV32IM instruction.
    pub saving: f64,
    pub expected_hit_rate: f64,
    pub hit_rate: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct ChipExplanation {
    #[serde(flatten)]
    pub summary: ChipSummary,
    /// The registers that it is handed, and those that it hands on.
    pub carried: [Vec<&'static str>; 2],
    /// Its sites, the busiest first.
    pub places: Vec<Place>,
    pub path: Vec<PathStep>,
    /// Those that miss most come first.
    pub guard: Vec<Fact>,
    pub circuit: CircuitText,
}

#[derive(Debug, Serialize)]
pub struct Place {
    pub pc: u32,
    pub function: String,
    pub rows: u64,
    pub misses: u64,
}

#[derive(Debug, Serialize)]
pub struct PathStep {
    pub pc: u32,
    pub instruction: String,
    /// What the chip assumes of a branch or a jump, or does with it.
    pub note: Option<String>,
    pub function: String,
    pub line: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Fact {
    pub text: String,
    pub misses: u64,
    /// Of the times that the chip was tried.
    pub held: Option<f64>,
}

impl Explainer<'_> {
    pub(crate) fn summary(&self, number: usize) -> ChipSummary {
        let (chips, entry) = (&self.evidence.set.chips, &self.evidence.observation.ledger.chips[number]);
        let (chip, row, rows) = (&chips[number], self.accounts.rows[number], entry.rows.iter().sum::<u64>());

        let (row_cost, is_bridge) = (row.own + row.bridges, chip.bridge().is_some());
        let site = chip.sites().nth(self.evidence.observation.main_site(number));
        let pc = site.map_or(0, |(_, path)| path[0].pc);
        let saving = if is_bridge { 0.0 } else { rows as f64 * (row.stock - row_cost) };
        ChipSummary {
            chip: number,
            kind: match chip.site_count() {
                _ if is_bridge => "bridge",
                _ if chip.is_tile() => "tile",
                _ if self.is_twin(number) => "twin",
                1 => "path",
                _ => "family",
            },
            pc,
            function: if is_bridge { String::new() } else { self.symbols.function(pc).to_owned() },
            sites: chip.sites().count(),
            instructions: chip.path.len(),
            columns: chip.circuit.columns.len(),
            messages: chip.circuit.messages.len(),
            constraints: chip.circuit.constraints.len(),
            facts: chip.facts().count(),
            rows,
            misses: entry.misses,
            row_cost,
            stock_cost: row.stock,
            factor: ratio(row.stock, row_cost).filter(|_| !is_bridge),
            saving: ratio(saving, self.accounts.total.before).unwrap_or_default(),
            expected_hit_rate: chip.expected_hit_rate.into(),
            hit_rate: self.held(rows + entry.misses, entry.misses),
        }
    }

    /// Whether there is such a chip, and it proves what the one before it does.
    pub(crate) fn is_twin(&self, number: usize) -> bool {
        let pair = number.checked_sub(1).and_then(|bold| self.evidence.set.chips.get(bold..=number));
        pair.is_some_and(|pair| pair[0].sites().eq(pair[1].sites()))
    }

    fn held(&self, tries: u64, misses: u64) -> Option<f64> {
        ratio(tries.saturating_sub(misses) as f64, tries as f64).filter(|_| self.evidence.basis != Basis::Estimated)
    }

    pub(crate) fn chip(&self, number: usize) -> ChipExplanation {
        let (chip, summary) = (&self.evidence.set.chips[number], self.summary(number));
        let observation = self.evidence.observation;
        let (values, failures) = (Values::new(chip, observation.main_site(number)), observation.failures.get(&number));
        let places = chip.sites().enumerate().map(|(site, (_, path))| Place {
            pc: path[0].pc,
            function: self.symbols.function(path[0].pc).to_owned(),
            rows: observation.ledger.chips[number].rows[site],
            misses: failures.map_or(0, |failures| failures.sites[site]),
        });
        let mut places = Vec::from_iter(places);
        places.sort_by_key(|place| Reverse(place.rows + place.misses));

        let claims = claims(chip);
        let facts = claims.iter().map(Some).chain([None]).enumerate().filter_map(|(index, claim)| {
            let misses = failures.map_or(0, |failures| failures.claims[index]);
            // Every chip needs its pointers in range and apart, which is worth saying only where it fails.
            (misses > 0 || claim.is_some_and(|claim| claim.check != Check::Domain)).then(|| Fact {
                text: claim.map_or(NO_MEETING.to_owned(), |claim| claim.words(&values)),
                misses,
                held: self.held(summary.rows + summary.misses, misses),
            })
        });
        let mut guard: Vec<_> = facts.collect();
        guard.sort_by_key(|fact| Reverse(fact.misses));
        ChipExplanation {
            carried: chip.bundles.map(|bundle| bundle.registers().map(register).collect()),
            path: (0..chip.path.len()).map(|position| self.path_step(values.path, position)).collect(),
            circuit: CircuitText::new(&values),
            summary,
            places,
            guard,
        }
    }

    fn path_step(&self, path: &[Item], position: usize) -> PathStep {
        let (Item { pc, role, .. }, program) = (path[position], self.evidence.program);
        let next = path.get(position + 1).map(|next| next.pc);
        // A path's branch may have its targets moved past plain jumps.
        let is_taken = |outcome: bool, branch: u32| matches!(program.at(branch), Instruction::Branch { if_true, .. } if (if_true != branch + 4) == outcome);
        let taken = |is_taken| if is_taken { "taken" } else { "not taken" };
        let note = match (role, path[position].instruction, next) {
            (Role::Select, ..) => Some("both ways, by a select".to_owned()),
            (Role::Arm(outcome), ..) => {
                let select = path[..position].iter().rfind(|item| item.role == Role::Select);
                select.map(|select| format!("if that is {}", taken(is_taken(outcome, select.pc))))
            }
            (_, Instruction::Branch { if_true, .. }, Some(next)) => {
                Some(format!("predicted {}", taken(is_taken(next == if_true, pc))))
            }
            (_, Instruction::JumpRegister { .. }, Some(next)) => Some(format!("predicted to {next:#x}")),
            (_, Instruction::Branch { .. } | Instruction::JumpRegister { .. }, None) => {
                Some("not predicted".to_owned())
            }
            _ => None,
        };
        PathStep {
            pc,
            instruction: disassemble(pc, program.at(pc)),
            note,
            function: self.symbols.function(pc).to_owned(),
            line: self.symbols.line(pc),
        }
    }
}
