//! Compiles one path or shape, as boldly as its samples allow.

use optiprof_chip::{Bridge, Bus, Chip, Circuit, Message, Site, cost};

use crate::evidence::{Facts, Policy, confidence};
use crate::lift::{Lifted, Place, lift};
use crate::lower::{Lowered, Settings, Style, Timing, bridge, lower};
use crate::trace::{Sample, Trace};
use crate::{Options, Technique};

/// What is tried with all facts allowed: the timing, and the price of a miss in rows of the chip itself.
const BOLD_POLICIES: [(Timing, f32); 5] = [
    (Timing::Exact, f32::INFINITY),
    (Timing::Exact, 1.0),
    (Timing::Exact, 0.05),
    (Timing::Loose, f32::INFINITY),
    (Timing::Loose, 1.0),
];
/// The price of a miss while lifting. No twin catches those, since twins share the lifted path.
const LIFTING_MISS_PRICE: f32 = 4.0;
/// A path is wary if it has so many instructions, and so many of the trace's. A byte is then about a hundredth of its
/// row, and its misses would be felt in the whole proof.
const WARY_INSTRUCTIONS: [usize; 2] = [20, 1 << 15];
/// Roughly the share of a path's stock cost that its chip costs.
const TYPICAL_COST_SHARE: f32 = 0.12;
/// What facts about timestamps usually take off a register's access and a word's, in columns and in messages.
const TIMING_SAVINGS: [[f32; 2]; 2] = [[1.5, 1.2], [1.0, 0.8]];

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub cost: f32,
    pub columns: f32,
    pub messages: f32,
}

/// One circuit for a path.
pub struct Variant {
    pub chip: Chip,
    pub size: Size,
}

pub struct Compiler<'a> {
    pub trace: &'a Trace<'a>,
    pub options: &'a Options,
    /// No word up to this size is taken for a secret.
    pub plain_size: u32,
}

impl Compiler<'_> {
    /// Sampled facts need enough runs of the path to be sure of, and a second input to bear them out.
    fn facts(&self, samples: &[Sample], population: usize) -> Facts {
        let run = |sample: Option<&Sample>| sample.map(|sample| self.trace.run(sample.position));
        let all_runs = self.trace.profile.windows.iter().map(|window| window.run);
        let one_input = run(samples.first()) == run(samples.last()) && all_runs.clone().min() != all_runs.max();
        match confidence(population as f64, population as f64)[0] >= self.options.min_hit {
            _ if !self.options.optimism => Facts::None,
            false => Facts::Exact,
            true if one_input => Facts::Sturdy,
            true => Facts::All,
        }
    }

    /// `samples` are some of the `population` places where the path runs.
    pub fn lift(&self, sites: &[Site], samples: &[Sample], population: usize) -> Option<Lifted> {
        let stock_cost: f32 = sites.first()?.path.iter().map(|item| cost::stock_row(item.instruction)).sum();
        let miss_price = LIFTING_MISS_PRICE * TYPICAL_COST_SHARE * stock_cost;
        let policy = Policy {
            facts: self.facts(samples, population),
            miss_price,
            max_misses: (1.0 - self.options.min_hit) / 4.0,
        };
        let length = sites[0].path.len();
        let is_wary = length >= WARY_INSTRUCTIONS[0] && length * population >= WARY_INSTRUCTIONS[1];
        Some(Lifted { is_wary, ..lift(self, sites, samples, policy)? })
    }

    fn lower(
        &self,
        lifted: &Lifted,
        style: Style,
        (facts, timing, miss_price): (Facts, Timing, f32),
    ) -> Option<Lowered> {
        let mut evidence = lifted.evidence.clone();
        evidence.policy = Policy { facts, miss_price, max_misses: 0.8 * (1.0 - self.options.min_hit) };
        lower(lifted, evidence, Settings { is_wary: lifted.is_wary, ..self.settings(timing, style) })
    }

    fn settings(&self, timing: Timing, style: Style) -> Settings {
        Settings {
            bounds: self.trace.program.config.bounds(),
            public_inputs: self.options.public_inputs,
            timing,
            style,
            shares_timestamps: self.options.allows(Technique::SharedTimestamps),
            outgrowing: [self.trace.outgrowing.start, self.trace.outgrowing.end],
            is_wary: false,
        }
    }

    pub fn bridge(&self, kind: Bridge, size: usize) -> Chip {
        bridge(kind, size, self.settings(Timing::Unknown, Style::default()))
    }

    fn styles(&self, lifted: &Lifted, cost: impl Fn(&Circuit) -> f32) -> Vec<Style> {
        let lookup = Message { bus: Bus::Bitwise, received: false, fields: vec![0.into(); 4] };
        let lookup_cost = cost(&Circuit { messages: vec![lookup], ..Circuit::default() });
        let [bits, wide, chains] =
            [Technique::Bits, Technique::WideArithmetic, Technique::AdditionChains].map(|own| self.options.allows(own));
        Style { bits, lookup_cost, wide, chains }.choices(lifted)
    }

    /// In the style that costs least, with no facts about time.
    fn cheapest(&self, lifted: &Lifted, cost: impl Fn(&Circuit) -> f32) -> Option<(Style, Lowered)> {
        let policy = (lifted.evidence.policy.facts, Timing::Unknown, f32::INFINITY);
        let circuits = self
            .styles(lifted, &cost)
            .into_iter()
            .filter_map(|style| Some((style, self.lower(lifted, style, policy)?)));
        circuits.min_by(|a, b| cost(&a.1.circuit).total_cmp(&cost(&b.1.circuit)))
    }

    /// The size of the path's chip, before the other paths are known and timestamps with them.
    pub fn estimate(&self, sites: &[Site], samples: &[Sample], population: usize) -> Option<Size> {
        let lifted = self.lift(sites, samples, population)?;
        let facts = lifted.evidence.policy.facts;
        let (_, lowered) = self.cheapest(&lifted, cost::row)?;
        let mut size = Size::of(&lowered.circuit);
        for access in lifted.accesses.iter().filter(|_| matches!(facts, Facts::Sturdy | Facts::All)) {
            let share = if facts == Facts::All && !sites[0].blocks.is_empty() { 1.0 } else { 0.4 };
            let [columns, messages] =
                TIMING_SAVINGS[usize::from(access.place != Place::Register)].map(|saved| saved * share);
            size.columns -= columns;
            size.messages -= messages;
            size.cost -= columns * cost::CELL + messages * cost::LOOKUP;
        }
        (lowered.evidence.expected_hit_rate() > 0.0).then_some(size)
    }

    /// The chip with no facts at all.
    pub fn careful(&self, sites: &[Site], samples: &[Sample], cost: impl Fn(&Circuit) -> f32) -> Option<Chip> {
        let options = Options { optimism: false, ..self.options.clone() };
        let lifted = Compiler { options: &options, ..*self }.lift(sites, samples, samples.len())?;
        let (_, lowered) = self.cheapest(&lifted, cost)?;
        let cost = cost::row(&lowered.circuit);
        Some(self.chip(sites, &lifted, lowered, cost))
    }

    /// The circuits whose facts meet the hit rate, and last the careful one, which has no facts about values or time.
    pub fn variants(&self, sites: &[Site], lifted: &Lifted, planned_cost: f32) -> Vec<Variant> {
        let most = lifted.evidence.policy.facts;
        let priced = BOLD_POLICIES.map(|(timing, price)| (Facts::All, timing, price * planned_cost));
        let plainer = [Facts::Sturdy, Facts::Exact, Facts::None].map(|facts| (facts, Timing::Loose, f32::INFINITY));
        // What comes before a tile is not known.
        let timing = if sites[0].blocks.is_empty() { Timing::Loose } else { Timing::Exact };
        let policies = priced.into_iter().chain(plainer).filter(|policy| policy.0 <= most && policy.1 <= timing);
        let style = match self.styles(lifted, cost::row)[..] {
            [only] => Some(only),
            _ => self.cheapest(lifted, cost::row).map(|cheapest| cheapest.0),
        };
        let lowered = policies.filter_map(|policy| {
            let lowered = self.lower(lifted, style?, policy)?;
            (policy.0 <= Facts::Exact || lowered.evidence.meets(self.options.min_hit)).then_some(lowered)
        });
        let chips = lowered.map(|lowered| self.chip(sites, lifted, lowered, planned_cost));
        chips.map(|chip| Variant { size: Size::of(&chip.circuit), chip }).collect()
    }

    fn chip(&self, sites: &[Site], lifted: &Lifted, lowered: Lowered, planned_cost: f32) -> Chip {
        let blocks = sites.iter().flat_map(|site| &site.blocks).filter_map(|&pc| self.trace.blocks.known(pc));
        let items = sites.iter().flat_map(|site| &site.path);
        Chip {
            blocks: sites[0].blocks.clone(),
            path: sites[0].path.clone(),
            other_sites: sites[1..].to_vec(),
            bundles: lifted.bundles,
            pcs: blocks.flat_map(|block| &block.pcs).copied().chain(items.map(|item| item.pc)).collect(),
            expected_hit_rate: lowered.evidence.expected_hit_rate() as f32,
            steps: lowered.evidence.steps,
            next_pc: lifted.next_pc,
            ticks: lifted.ticks,
            circuit: lowered.circuit,
            derivation: lowered.derivation,
            planned_cost,
        }
    }
}

impl Size {
    pub fn of(circuit: &Circuit) -> Self {
        Size {
            cost: cost::row(circuit),
            columns: circuit.columns.len() as f32,
            messages: circuit.messages.len() as f32,
        }
    }
}

#[cfg(test)]
mod tests {
    use optiprof_program::testing::assemble;
    use optiprof_program::{Config, Input, Selects};

    use super::*;
    use crate::select::Cover;

    #[test]
    fn a_path_that_contradicts_itself_gets_no_chip() {
        for test in ["andi x4, x1, 1; addi x5, x0, 2; beq x4, x5", "addi x4, x1, 1; beq x4, x1", "bltu x1, x0"] {
            let source = format!(
                "again: {test}, other; jal x0, on; other: addi x3, x3, 1; jal x0, on
                 on: addi x1, x1, 1; sltiu x2, x1, 200; bne x2, x0, again; exit 0"
            );
            let (program, selects) = (assemble(&source, Config::default()), Selects::new());
            let profile = optiprof_profiler::record(&program, 1, |_| Ok(Input::default()), 1 << 20, |_| {}).unwrap();
            let mut trace = Trace::new(&program, &profile, &selects);
            let (first, usual) = (trace.ids[0], trace.ids[1]);
            let other = trace.blocks.at(trace.blocks[usual].start() + 4).unwrap();
            let samples: Vec<_> = trace.positions(first).iter().map(|&position| Sample::at(position, 0)).collect();
            let compiler = Compiler { trace: &trace, options: &Options::default(), plain_size: 0 };
            let sizes = [usual, other].map(|next| {
                compiler.estimate(&Cover::path(&[first, next]).code(&trace), &samples, samples.len()).is_some()
            });
            assert_eq!(sizes, [true, false], "{test}");
        }
    }
}
