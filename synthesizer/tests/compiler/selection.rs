//! What the options do to a chip set.

use std::collections::BTreeSet;

use optiprof_chip::{Chip, ChipSet, FactKind, Gadget};
use optiprof_program::testing::{assemble, random_input};
use optiprof_program::{Config, Input, Program, Role};
use optiprof_synthesizer::{Options, Technique};

use crate::harness::{UNLIMITED, checked_run, each_pair, train, words};

fn branchy() -> (Program, [Input; 6]) {
    let body = "jal x29, function; ori x2, x2, 1; divu x4, x1, x2; add x3, x3, x4; jal x0, on
                function: bltu x1, x2, ordered; addi x1, x2, 0; ordered: jalr x0, 0(x29); on:";
    (each_pair(body), [10, 11, 12, 13, 14, 15].map(|seed| random_input(seed, 1000, true)))
}

pub fn without(technique: Technique) -> Options {
    Options { without: [technique].into(), ..Options::default() }
}

pub fn cost(program: &Program, set: &ChipSet) -> f32 {
    let run = checked_run(program, set, &random_input(3, 1000, true), UNLIMITED);
    let fused =
        set.chips.iter().zip(&run.rows).map(|(chip, rows)| optiprof_chip::cost::row(&chip.circuit) * rows.len() as f32);
    fused.sum::<f32>() + 150.0 * (run.tally.all - run.tally.fused) as f32
}

#[test]
fn superblocks_and_facts_each_pay() {
    let (program, inputs) = branchy();
    let [full, careful, blocks] = [(true, true), (false, true), (true, false)].map(|(optimism, superblocks)| {
        train(&program, &inputs, &Options { optimism, superblocks, ..without(Technique::CarriedState) })
    });
    assert!(careful.chips.iter().all(|chip| chip.facts().next().is_none()));
    assert!(
        blocks
            .chips
            .iter()
            .all(|chip| chip.blocks.len() <= 1 && chip.path.iter().all(|item| item.role == Role::Always))
    );
    assert!(
        full.chips.iter().any(|chip| chip.path.iter().filter(|item| item.role == Role::Select).count() > 1),
        "no loop is unrolled"
    );
    assert!(cost(&program, &full) * 1.25 < cost(&program, &careful).min(cost(&program, &blocks)));
    let kinds: Vec<_> = full.chips.iter().flat_map(|chip| chip.facts()).collect();
    assert!([FactKind::UpperHalf, FactKind::Constant, FactKind::Timestamp].iter().all(|kind| kinds.contains(kind)));
}

#[test]
fn without_unrolling_no_path_repeats_a_block() {
    let (program, inputs) = branchy();
    let repeats = |chip: &Chip| BTreeSet::from_iter(&chip.blocks).len() < chip.blocks.len();
    let [unrolled, rolled] =
        [Options::default(), without(Technique::Unrolling)].map(|options| train(&program, &inputs, &options));
    assert!(unrolled.chips.iter().any(repeats) && !rolled.chips.iter().any(repeats));
    assert!(cost(&program, &unrolled) < cost(&program, &rolled));
}

#[test]
fn words_that_were_last_touched_together_share_one_check() {
    // Each turn updates all eight words of a record that the input picks.
    let update = |word: u32| format!("lw x5, {0}(x4); xor x5, x5, x2; sw x5, {0}(x4);", 4 * word);
    let program = each_pair(&format!("andi x4, x1, 224; add x4, x4, x21; {}", String::from_iter((0..8).map(update))));
    let inputs = [1, 2, 3].map(|seed| random_input(seed, 1000, false));
    let [shared, apart] = [Options::default(), without(Technique::SharedTimestamps)].map(|options| {
        let set = train(&program, &inputs, &Options { superblocks: false, ..options });
        set.chips[0].derivation.relations.iter().filter(|relation| relation.0 == Gadget::Timestamp).count()
    });
    assert!(shared + 7 <= apart, "{shared} checks against {apart}");
}

#[test]
fn max_chips_is_a_limit() {
    let (program, inputs) = branchy();
    for max_chips in [0, 1, 3] {
        let made = train(&program, &inputs, &Options { max_chips, ..Options::default() }).chips.len();
        assert!((max_chips.min(1)..=max_chips).contains(&made), "{made} chips of {max_chips}");
    }
}

#[test]
fn min_hit_is_a_floor() {
    let program = each_pair("add x3, x1, x2; xor x4, x3, x1; mul x5, x4, x2; bne x5, x0, on; on:");
    // One pair in 40 is large.
    let pair = |index: u32| {
        [index * 37 % 100, index * 11 % 100].map(|small| if index.is_multiple_of(40) { !small << 9 } else { small })
    };
    let input = |part: u32| words((500 * part..500 * (part + 1)).flat_map(pair));
    let hit_rate = |min_hit| {
        let set = train(
            &program,
            &Vec::from_iter((0..10).map(input)),
            &Options { min_hit, superblocks: false, ..Options::default() },
        );
        let tally = checked_run(&program, &set, &input(10), UNLIMITED).tally;
        tally.hit as f64 / tally.attempted as f64
    };
    assert!((0.9..0.99).contains(&hit_rate(0.9)));
    assert!(hit_rate(0.99) >= 0.99);
}

#[test]
fn threads_do_not_change_the_chips() {
    let (program, inputs) = branchy();
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| train(&program, &inputs, &Options::default()))
    });
    assert!(!one.chips.is_empty() && one == many);
}

#[test]
fn copied_tails_still_make_selects() {
    let body = "addi x3, x1, 0; bgeu x1, x2, far; bgeu x2, x1, other; join: add x3, x3, x2; jal x0, on
                far: addi x3, x2, 0; bltu x2, x1, join; other: addi x2, x1, 0; jal x0, join; on:";
    let program = each_pair(body);
    let set = train(
        &program,
        &[random_input(1, 600, false), random_input(2, 900, false)],
        &Options { max_chips: 1, ..Options::default() },
    );
    let run = checked_run(&program, &set, &random_input(3, 800, false), UNLIMITED);
    assert!(run.tally.fused * 10 > run.tally.all * 8, "{:?}", run.tally);
    // Everything in the loop is pinned, copies and jumps too.
    let in_loop = (0..program.instructions().len())
        .map(|index| program.pc(index))
        .skip_while(|pc| !set.pinned_pcs().contains(pc));
    assert_eq!(in_loop.count() - 1, set.pinned_pcs().len());
}

#[test]
fn a_program_with_nothing_to_fuse_gets_no_chips() {
    assert_eq!(
        train(&assemble("exit 0", Config::default()), &[Input::default()], &Options::default()),
        ChipSet::default()
    );
}
