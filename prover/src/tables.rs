//! Leaves out the stock lookup tables that a segment does not use.
//!
//! The key does not require them, and a table only answers lookups, so a proof without one can make none. Their
//! constraints fix their first and last rows, so none can be shortened.

use openvm_stark_backend::interaction::BusIndex;

use crate::vm::Vm;

pub struct Tables {
    /// Each table's AIR, and the stock AIRs that look it up.
    users: Vec<(usize, Vec<usize>)>,
}

impl Tables {
    /// Those that chips use are not listed, since every segment needs them.
    pub fn new(vm: &Vm) -> Self {
        let airs = &vm.stock.pk().per_air;
        let buses = |air: usize| airs[air].vk.symbolic_constraints.interactions.iter().map(|message| message.bus_index);
        let ours: [BusIndex; 2] = [vm.shared.buses.range, vm.shared.buses.bitwise];
        let is_optional = |&air: &usize| {
            let is_table = vm.shared.table_heights[air].is_some() && !airs[air].vk.is_required;
            is_table && buses(air).all(|bus| !ours.contains(&bus))
        };
        let users = |table: usize| {
            let uses = |&air: &usize| air != table && buses(air).any(|bus| buses(table).any(|own| own == bus));
            (table, (0..airs.len()).filter(uses).collect())
        };
        Self { users: (0..airs.len()).filter(is_optional).map(users).collect() }
    }

    /// The tables that no AIR with any of these `rows` looks up.
    pub fn idle(&self, rows: &[u64]) -> Vec<usize> {
        self.users.iter().filter(|(_, users)| users.iter().all(|&air| rows[air] == 0)).map(|table| table.0).collect()
    }
}
