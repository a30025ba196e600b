//! What RV32IM instructions cost on the stock chips and with a set, by chip and by pc.

use std::collections::BTreeMap;

use optiprof_chip::{Chip, ChipSet, cost};
use optiprof_fallback::Ledger;
use optiprof_program::{Item, Program, Role};

use crate::ratio;

/// Of a row with so many columns and messages.
type Price = fn((usize, usize)) -> f64;

/// As `measure` gives it.
pub fn cost((columns, messages): (usize, usize)) -> f64 {
    (columns + cost::OPENVM_MESSAGE as usize * messages) as f64
}

/// The stock cells of the ledger's instructions, over those of its rows.
pub fn cell_factor(program: &Program, set: &ChipSet, ledger: &Ledger) -> f64 {
    let total = Accounts::new(program, set, ledger, |(columns, _)| columns as f64).total;
    ratio(total.before, total.after()).unwrap_or(1.0)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// With no chips.
    pub before: f64,
    pub on_chips: f64,
    pub on_stock: f64,
}

/// Of one row of a chip.
#[derive(Clone, Copy)]
pub struct Row {
    pub own: f64,
    /// Its share of the rows that take carried registers out of memory and put them back.
    pub bridges: f64,
    /// Of its instructions on the stock chips.
    pub stock: f64,
}

pub struct Accounts {
    pub rows: Vec<Row>,
    /// A row's cost is shared among its instructions as their stock costs are.
    pub pcs: BTreeMap<u32, Costs>,
    pub total: Costs,
}

impl Costs {
    pub fn after(self) -> f64 {
        self.on_chips + self.on_stock
    }

    pub fn plus(self, other: &Self) -> Self {
        Self {
            before: self.before + other.before,
            on_chips: self.on_chips + other.on_chips,
            on_stock: self.on_stock + other.on_stock,
        }
    }
}

impl Accounts {
    pub fn new(program: &Program, set: &ChipSet, ledger: &Ledger, price: Price) -> Self {
        let stock_row = |pc| price(cost::stock_size(program.at(pc)));
        let stock = |item: &Item| stock_row(item.pc) * if matches!(item.role, Role::Arm(_)) { 0.5 } else { 1.0 };
        let own = |chip: &Chip| price((chip.circuit.columns.len(), chip.circuit.messages.len()));
        let carried = |chip: &Chip| chip.bundles.iter().map(|bundle| bundle.len() as f64).sum::<f64>();
        let chips = || set.chips.iter().zip(&ledger.chips);
        let sum = |each: &dyn Fn(&Chip) -> f64| {
            chips().map(|(chip, entry)| each(chip) * entry.rows.iter().sum::<u64>() as f64).sum::<f64>()
        };
        let bridges = sum(&|chip| chip.bridge().map_or(0.0, |_| own(chip)));
        let toll = ratio(bridges, sum(&carried)).unwrap_or_default();
        let row = |chip: &Chip| Row {
            own: own(chip),
            bridges: toll * carried(chip),
            stock: chip.path.iter().map(stock).sum(),
        };
        let rows: Vec<_> = set.chips.iter().map(row).collect();

        let mut pcs = BTreeMap::<u32, Costs>::new();
        for (&pc, &count) in &ledger.executions {
            pcs.entry(pc).or_default().before = count as f64 * stock_row(pc);
        }
        for (&pc, &count) in &ledger.stock_rows {
            pcs.entry(pc).or_default().on_stock = count as f64 * stock_row(pc);
        }
        for ((chip, entry), row) in chips().zip(&rows) {
            for ((_, path), &count) in chip.sites().zip(&entry.rows).filter(|(_, count)| **count > 0) {
                let share = count as f64 * (row.own + row.bridges) / row.stock;
                path.iter().for_each(|item| pcs.entry(item.pc).or_default().on_chips += share * stock(item));
            }
        }
        Self { total: pcs.values().fold(Costs::default(), Costs::plus), rows, pcs }
    }
}
