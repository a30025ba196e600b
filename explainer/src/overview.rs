//! A whole set: its chips by saving, and the functions by what they still cost.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::accounts::Costs;
use crate::{ChipSummary, Explainer, Reason, ratio};

/// With less of a function's cost on stock chips, a reason would be taken for that of all its cost.
const WORTH_A_REASON: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Overview {
    /// Of all the RV32IM instructions.
    pub total: FunctionCost,
    pub chips: Vec<ChipSummary>,
    pub functions: Vec<FunctionCost>,
}

/// Costs are cells, and six for each message.
#[derive(Debug, Serialize)]
pub struct FunctionCost {
    pub name: String,
    /// With no chips.
    pub before: f64,
    pub after: f64,
    /// The part of `after` that is on the stock chips.
    pub on_stock: f64,
    pub factor: Option<f64>,
    /// Of the `after` of all the code.
    pub share: f64,
    /// Why the costliest of that part has no chip.
    pub reason: Option<Reason>,
}

impl Explainer<'_> {
    pub(crate) fn overview(&self) -> Overview {
        let mut chips: Vec<_> = (0..self.evidence.set.chips.len()).map(|number| self.summary(number)).collect();
        chips.sort_by(|a, b| b.saving.total_cmp(&a.saving));
        Overview {
            total: self.function_cost("all", self.accounts.total, None),
            chips,
            functions: self.function_costs(),
        }
    }

    /// Of those that ran, the costliest first.
    pub(crate) fn function_costs(&self) -> Vec<FunctionCost> {
        let mut functions = BTreeMap::<_, (Costs, f64, Option<u32>)>::new();
        for (&pc, costs) in &self.accounts.pcs {
            let (total, most, costliest) = functions.entry(self.symbols.function(pc)).or_default();
            *total = total.plus(costs);
            if costs.on_stock > *most {
                (*most, *costliest) = (costs.on_stock, Some(pc));
            }
        }
        let functions = functions.into_iter().map(|(name, (costs, _, costliest))| {
            let costliest = costliest.filter(|_| costs.on_stock >= WORTH_A_REASON * costs.after());
            self.function_cost(name, costs, costliest.map(|pc| self.reason(pc)))
        });
        let mut functions: Vec<_> = functions.collect();
        functions.sort_by(|a, b| b.after.total_cmp(&a.after));
        functions
    }

    pub(crate) fn function_cost(&self, name: &str, costs: Costs, reason: Option<Reason>) -> FunctionCost {
        FunctionCost {
            name: name.to_owned(),
            before: costs.before,
            after: costs.after(),
            on_stock: costs.on_stock,
            factor: ratio(costs.before, costs.after()),
            share: ratio(costs.after(), self.accounts.total.after()).unwrap_or_default(),
            reason,
        }
    }
}
