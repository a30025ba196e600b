//! A chip's columns, constraints and messages, written out.

use optiprof_chip::{Linear, Polynomial, Slot};
use serde::Serialize;

use crate::assembly::number;
use crate::values::{Values, terms};

/// Column `i` is named `ci`.
#[derive(Debug, Serialize)]
pub struct CircuitText {
    /// What each holds.
    pub columns: Vec<String>,
    /// Each is zero in the field.
    pub constraints: Vec<String>,
    pub messages: Vec<String>,
}

impl CircuitText {
    pub(crate) fn new(values: &Values) -> Self {
        let circuit = &values.chip.circuit;
        let linear = |linear: &Linear| {
            let column = |slot| format!("c{}", circuit.columns.partition_point(|column| *column < slot));
            let linear = linear.in_field();
            terms(linear.terms.iter().map(|&(slot, factor)| (column(slot), factor)), linear.constant)
        };
        let product = |factors: &[Linear]| {
            let closed = factors
                .iter()
                .map(linear)
                .map(|text| if text.contains([' ', '-']) { format!("({text})") } else { text });
            Vec::from_iter(closed).join("*")
        };
        let constraint = |Polynomial { linear: sum, products, cubes }: &Polynomial| {
            let cubes = cubes.iter().map(|(weight, factors)| format!("{}*{}", number(*weight), product(factors)));
            let sum = (*sum != 0.into()).then(|| linear(sum));
            let parts = sum.into_iter().chain(products.iter().map(|factors| product(factors))).chain(cubes);
            Vec::from_iter(parts).join(" + ").replace("+ -", "- ")
        };
        let messages = circuit.messages.iter().map(|message| {
            let verb = if message.received { "receive" } else { "send" };
            let fields = Vec::from_iter(message.fields.iter().map(linear)).join(", ");
            format!("{verb} {}({fields})", format!("{:?}", message.bus).to_lowercase())
        });
        let column =
            |&slot: &Slot| if slot == Slot::VALID { "1, or 0 in padding".to_owned() } else { values.name(slot) };
        Self {
            columns: circuit.columns.iter().map(column).collect(),
            constraints: circuit.constraints.iter().map(constraint).collect(),
            messages: messages.collect(),
        }
    }
}
