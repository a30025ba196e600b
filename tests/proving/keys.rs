//! The checker reads a real key, and rejects one that is not just the chips and their tables.

use optiprof_checker::check_key;
use optiprof_chip::ChipSet;
use optiprof_chip::outline::{AirOutline, Interaction, KeyOutline, Node};
use optiprof_program::Program;
use optiprof_prover::AppKey;

use crate::harness::turn;
use crate::shapes::with_shapes;
use crate::soundness::{pairs, parameters, small_pairs, train};

type Change = fn(&mut KeyOutline);

fn pin(key: &mut KeyOutline) -> &mut AirOutline {
    key.airs.iter_mut().find(|air| !air.table.is_empty()).unwrap()
}

fn sites(key: &mut KeyOutline) -> &mut AirOutline {
    key.airs.last_mut().unwrap()
}

fn add_node(air: &mut AirOutline, node: Node) -> usize {
    air.nodes.push(node);
    air.nodes.len() - 1
}

fn assert_rejected(program: &Program, set: &ChipSet, key: &KeyOutline, changes: &[(&str, Change)]) {
    assert_eq!(check_key(program, set, key), Ok(()));
    for (reason, change) in changes {
        let mut key = key.clone();
        change(&mut key);
        let fault = check_key(program, set, &key).expect_err(reason);
        assert!(fault.reason.contains(reason), "{fault}");
    }
}

#[test]
fn a_key_that_differs_from_the_chips_is_rejected() {
    let (_turn, program) = (turn(), pairs("add x3, x3, x1; xor x3, x3, x2"));
    let set = train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]);
    let key = AppKey::outlined(&program, &parameters(), &set).unwrap().1;

    let changes: [(&str, Change); 16] = [
        ("not OpenVM's Poseidon2", |key| _ = key.hashers[1].constraints.pop()),
        ("not OpenVM's Poseidon2", |key| key.hashers[1].interactions[0].bus = key.buses.memory),
        // Such nodes may differ, and look alike.
        ("not OpenVM's Poseidon2", |key| key.hashers.iter_mut().for_each(|air| air.nodes[0] = Node::Other)),
        ("not the chips and their tables", |key| _ = key.airs.pop()),
        ("not the chip's circuit", |key| _ = key.airs[0].constraints.pop()),
        ("not the chip's circuit", |key| _ = key.airs[0].interactions.pop()),
        // Padding rows would send it.
        ("not the chip's circuit", |key| {
            key.airs[0].interactions[0].count = add_node(&mut key.airs[0], Node::Constant(1))
        }),
        // A bus of the chip's own.
        ("not the chip's circuit", |key| {
            let private = Interaction { bus: 999, ..key.airs[0].interactions[0].clone() };
            key.airs[0].interactions.push(private)
        }),
        ("no chip has", |key| key.airs[0].constraints[0] = add_node(&mut key.airs[0], Node::Other)),
        ("degree", |key| {
            let air = &mut key.airs[0];
            air.constraints[0] = add_node(air, Node::Mul(air.constraints[0], air.constraints[0]));
        }),
        ("weighs nothing", |key| key.airs[0].interactions[0].weight = 0),
        ("wrap the field", |key| key.height_limits.iter_mut().for_each(|limit| limit.coefficients[0] /= 2)),
        ("leave it out", |key| pin(key).required = false),
        ("not the pinned instructions", |key| pin(key).table[1][2] += 4),
        ("does not look up", |key| pin(key).constraints.clear()),
        ("does not look up", |key| _ = pin(key).interactions[0].fields.pop()),
    ];
    assert_rejected(&program, &set, &key, &changes);
    let other = pairs("sub x3, x3, x1; xor x3, x3, x2");
    assert!(check_key(&other, &set, &key).unwrap_err().reason.contains("not the pinned instructions"));
}

#[test]
fn a_table_of_sites_that_differs_from_the_shapes_is_rejected() {
    let (_turn, (program, set)) = (turn(), with_shapes());
    let key = AppKey::outlined(&program, &parameters(), &set).unwrap().1;
    fn lookup(key: &mut KeyOutline) -> (&mut AirOutline, usize) {
        let bus = key.buses.sites;
        let find = |air: &AirOutline| air.interactions.iter().position(|interaction| interaction.bus == bus);
        key.airs.iter_mut().find_map(|air| find(air).map(|lookup| (air, lookup))).unwrap()
    }
    let changes: [(&str, Change); 9] = [
        ("not the chips and their tables", |key| _ = key.airs.pop()),
        ("not the shapes' sites", |key| sites(key).table[1][1] += 4),
        ("not the shapes' sites", |key| sites(key).table[1][0] += 1),
        // A row of zeros, as padding would be.
        ("not the shapes' sites", |key| sites(key).table.last_mut().unwrap().fill(0)),
        ("just its rows", |key| sites(key).interactions[0].fields[1] = add_node(sites(key), Node::Cell(0))),
        ("just its rows", |key| sites(key).interactions[0].bus = 0),
        ("shares its bus", |key| _ = key.stock_buses.insert(key.buses.sites)),
        // It would find another chip's sites.
        ("not the chip's circuit", |key| {
            let (air, lookup) = lookup(key);
            air.interactions[lookup].fields[0] = add_node(air, Node::Constant(99));
        }),
        ("weighs nothing", |key| {
            let (air, lookup) = lookup(key);
            air.interactions[lookup].weight = 0;
        }),
    ];
    assert_rejected(&program, &set, &key, &changes);
}
