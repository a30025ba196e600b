//! The checker reads a real key, and rejects one that is not just the chips and the pin.

use optiprof_checker::check_key;
use optiprof_chip::outline::{AirOutline, Interaction, KeyOutline, Node};
use optiprof_prover::AppKey;

use crate::harness::turn;
use crate::soundness::{pairs, parameters, small_pairs, train};

fn pin(key: &mut KeyOutline) -> &mut AirOutline {
    key.airs.last_mut().unwrap()
}

fn add_node(air: &mut AirOutline, node: Node) -> usize {
    air.nodes.push(node);
    air.nodes.len() - 1
}

#[test]
fn a_key_that_differs_from_the_chips_is_rejected() {
    let (_turn, program) = (turn(), pairs("add x3, x3, x1; xor x3, x3, x2"));
    let set = train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]);
    let key = AppKey::outlined(&program, &parameters(), &set).unwrap().1;
    assert_eq!(check_key(&program, &set, &key), Ok(()));

    type Change = fn(&mut KeyOutline);
    let changes: [(&str, Change); 13] = [
        ("not the chips and the pin", |key| _ = key.airs.pop()),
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
    for (reason, change) in changes {
        let mut key = key.clone();
        change(&mut key);
        let fault = check_key(&program, &set, &key).expect_err(reason);
        assert!(fault.reason.contains(reason), "{fault}");
    }
    let other = pairs("sub x3, x3, x1; xor x3, x3, x2");
    assert!(check_key(&other, &set, &key).unwrap_err().reason.contains("not the pinned instructions"));
}
