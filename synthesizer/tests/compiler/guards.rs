//! Inputs unlike the profile miss their guards and fall back, with the stock VM's result.

use optiprof_chip::ChipSet;
use optiprof_fallback::Limits;
use optiprof_program::testing::{assemble, random_input};
use optiprof_program::{Config, Input, P};
use optiprof_synthesizer::Options;

use crate::harness::{Run, UNLIMITED, checked_run, each_pair, run, train, words};

/// Trains on pairs from `usual`, and runs on those pairs with `unusual` ones among them.
fn surprised(body: &str, usual: impl Fn(u32) -> [u32; 2], unusual: &[[u32; 2]]) -> Run {
    let program = each_pair(body);
    let set = train(&program, &[300, 500].map(|count| words((0..count).flat_map(&usual))), &Options::default());
    let familiar = checked_run(&program, &set, &words((0..200).flat_map(&usual)), UNLIMITED);
    assert!(familiar.tally.fused * 10 > familiar.tally.all * 8, "the chips cover too little: {:?}", familiar.tally);
    let mixed = unusual.iter().flat_map(|&pair| (0..40).map(&usual).chain([pair]));
    checked_run(&program, &set, &words(mixed.flatten()), UNLIMITED)
}

fn assert_missed(run: &Run) {
    assert!(0 < run.tally.hit && run.tally.hit < run.tally.attempted, "{:?}", run.tally);
}

#[test]
fn a_counter_outgrows_its_byte_and_its_half() {
    let program = assemble(
        "input; lw x2, 0(x31); again: addi x1, x1, 1; xor x3, x3, x1; bne x1, x2, again; exit 0",
        Config::default(),
    );
    let set = train(
        &program,
        &[150, 170, 190, 199].map(|count| words([count])),
        &Options { min_hit: 0.9, ..Options::default() },
    );
    for count in [255, 256, 65_535, 65_536] {
        let run = checked_run(&program, &set, &words([count]), UNLIMITED);
        assert!(run.tally.fused * 10 > run.tally.all * 8);
        if count > 256 {
            assert_missed(&run);
        }
    }
}

/// Trains on runs of these sizes, and gives the share of first choices that hold on a much larger one.
fn hit_rate_when_grown(source: &str, sizes: [u32; 4], grown: u32) -> f64 {
    let program = assemble(source, Config::default());
    let set = train(&program, &sizes.map(|size| words([size])), &Options::default());
    let tally = checked_run(&program, &set, &words([grown]), UNLIMITED).tally;
    assert!(tally.fused * 10 > tally.riscv * 9, "{tally:?}");
    tally.hit as f64 / tally.attempted as f64
}

#[test]
fn a_growing_heap_may_pass_three_bytes() {
    let source = "input; lw x1, 0(x31); lui x2, 32
                  again: sw x2, 0(x2); addi x2, x2, 1024; addi x1, x1, -1; bne x1, x0, again; exit 0";
    assert!(hit_rate_when_grown(source, [500, 1000, 1500, 2000], 40_000) > 0.8);
}

#[test]
fn a_busy_row_lets_a_size_outgrow_its_byte() {
    let source = format!(
        "input; lw x1, 0(x31); slli x2, x1, 4; again: {} addi x2, x2, -1; bne x2, x0, again; exit 0",
        "mul x4, x3, x1; addi x3, x4, 77;".repeat(12)
    );
    assert!(hit_rate_when_grown(&source, [21, 41, 61, 81], 301) > 0.8);
}

#[test]
fn division_meets_zero_and_overflow() {
    let body = "divu x3, x1, x2; remu x4, x1, x2; div x5, x1, x2; rem x6, x1, x2; sw x4, 4(x20); add x7, x7, x5; add x8, x8, x6";
    assert_missed(&surprised(body, |index| [index * 7919, index % 90 + 1], &[[5, 0], [1 << 31, u32::MAX], [0, 0]]));
}

#[test]
fn words_that_are_equal_modulo_p_stay_unequal() {
    let unequal = |index: u32| [index.wrapping_mul(0x9e37_79b1), !index.wrapping_mul(0x85eb_ca6b)];
    let apart = [[7, 7 + P as u32], [2 * P as u32 + 1, 1], [9, 9]];
    assert_missed(&surprised(
        "beq x1, x2, same; sw x1, 0(x21); same: xor x4, x1, x2; sltiu x3, x4, 1",
        unequal,
        &apart,
    ));
}

#[test]
fn pointers_alias_in_one_run_only() {
    let body = "add x4, x1, x21; add x5, x2, x21; sw x20, 0(x4); lw x3, 0(x5)";
    assert_missed(&surprised(body, |index| [index % 16 * 4, 64 + index % 7 * 4], &[[8, 8], [68, 68]]));
    assert_missed(&surprised(body, |index| [index % 16 * 4; 2], &[[8, 12]]));
}

#[test]
fn pointers_that_often_alias_need_no_fallback() {
    let body = "add x4, x1, x21; add x5, x2, x21; sb x20, 0(x4); lbu x3, 0(x5); sb x3, 1(x5)";
    let run = surprised(body, |index| [index * 7 % 5, index * 3 % 7], &[[1, 1], [2, 1]]);
    let tally = run.tally;
    assert!(tally.hit * 10 > tally.attempted * 7 && tally.fused * 10 > tally.riscv * 8, "{tally:?}");
}

#[test]
fn stores_reach_loads_of_other_widths() {
    let body = "sb x1, 1(x21); lw x4, 0(x21); sh x2, 4(x21); lb x5, 5(x21); sw x1, 8(x21); lhu x6, 10(x21)
                add x3, x4, x5; xor x3, x3, x6; lw x0, 0(x21); add x0, x1, x2";
    surprised(
        body,
        |index| [index.wrapping_mul(0x9e37_79b1), index.wrapping_mul(0x85eb_ca6b)],
        &[[0x80, 0x8000], [!0, !0]],
    );
}

#[test]
fn offsets_carry_across_a_byte_and_a_half() {
    let body = "add x4, x1, x21; sw x2, 8(x4); lw x3, -4(x4)";
    surprised(body, |index| [16 + index % 8 * 4, index], &[[0, 1], [248, 2], [0xfff8, 3], [0x1_0000, 4]]);
}

#[test]
fn the_top_of_memory_is_in_reach() {
    let top = Config::default().bounds().memory_bytes;
    let body = "sw x2, 0(x1); lw x3, 0(x1); lbu x4, 3(x1); add x3, x3, x4";
    assert_missed(&surprised(body, |index| [0x2_0000 + index % 8 * 4, index], &[[top - 4, !5], [0, 7]]));
    surprised(body, |index| [top - 4 - index % 8 * 4, index], &[[0x2_0000, !5]]);
}

#[test]
fn an_address_that_the_stock_vm_refuses_is_refused() {
    let (usual, top) = (0x2_0000, Config::default().bounds().memory_bytes);
    let jump = "auipc x4, 0; add x4, x4, x2; jalr x0, 12(x4)";
    let cases = [
        ("lw x3, 0(x1)", [[usual + 2, 0], [top, 0], [usual + P as u32, 0]]),
        ("lw x0, -4(x1)", [[usual + 1, 0], [0, 0], [usual + 2 * P as u32, 0]]),
        ("sh x2, 2(x1)", [[usual + 1, 0], [top - 2, 0], [usual + P as u32, 0]]),
        (jump, [[usual, 2], [usual, 1 << 20], [usual, P as u32]]),
    ];
    for ((body, pairs), optimism) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let (program, usual) = (each_pair(body), |count: u32| (0..count).flat_map(|index| [usual + index % 8 * 4, 0]));
        let set = train(&program, &[words(usual(300)), words(usual(500))], &Options { optimism, ..Options::default() });
        for pair in pairs {
            let input = words(usual(40).chain(pair).chain(usual(40)));
            let [stock, fused] = [&ChipSet::default(), &set].map(|set| run(&program, set, &input, UNLIMITED).err());
            assert!(stock.is_some() && format!("{stock:?}") == format!("{fused:?}"), "{body} on {pair:x?}");
        }
    }
}

#[test]
fn x0_stays_zero() {
    let body = "lw x0, 0(x20); add x0, x1, x2; lui x0, 5; jal x0, on; on: auipc x4, 0; jalr x0, 8(x4); add x3, x0, x1";
    surprised(body, |index| [index, !index], &[[!0, !0]]);
}

#[test]
fn degenerate_branches_get_chips() {
    let usual = |index: u32| [index % 7, index % 5];
    // To the next instruction; past a loop that never ends; and into the middle of the usual path.
    surprised("beq x1, x2, next; next: blt x1, x2, last; last: addi x3, x1, 1", usual, &[[9, 9]]);
    surprised("bge x1, x0, on; forever: jal x0, forever; on: addi x3, x1, 1", usual, &[[9, 9]]);
    surprised("blt x1, x0, mid; sw x1, 0(x21); addi x3, x1, 1; mid: addi x3, x3, 2", usual, &[[!0, 0], [!9, 1]]);
}

#[test]
fn a_path_ends_at_the_programs_last_instruction() {
    for last in ["jal x0, again", "bge x2, x0, again"] {
        let source =
            format!("input; lw x2, 0(x31); again: bne x2, x0, on; exit 0; on: addi x2, x2, -1; add x3, x3, x2; {last}");
        let program = assemble(&source, Config::default());
        let set = train(&program, &[words([300]), words([500])], &Options::default());
        assert!(set.pinned_pcs().contains(&program.pc(program.instructions().len() - 1)));
        assert!(checked_run(&program, &set, &words([77]), UNLIMITED).tally.fused > 200);
    }
}

#[test]
fn an_indirect_jump_goes_elsewhere() {
    let body = "auipc x4, 0; add x4, x4, x1; jalr x0, 12(x4); addi x3, x3, 1; addi x3, x3, 2; addi x3, x3, 4";
    surprised(body, |index| [0, index], &[[4, 0], [8, 0], [1, 0], [5, 0]]);
}

#[test]
fn segments_end_inside_a_hot_loop() {
    let program = each_pair("add x3, x3, x1; bltu x1, x2, skip; xor x3, x3, x2; sw x3, 0(x21); skip:");
    let set = train(&program, &[random_input(1, 600, false), random_input(2, 900, false)], &Options::default());
    for clock in [1, 2, 5, 17] {
        assert!(
            checked_run(&program, &set, &random_input(3, 100, false), Limits { clock, ..UNLIMITED }).tally.fused > 0
        );
    }
}

#[test]
fn an_input_may_enter_no_chip() {
    let source = "input; lbu x2, 0(x31); beq x2, x0, end; again: addi x2, x2, -1; add x3, x3, x2; bne x2, x0, again; end: exit 0";
    let program = assemble(source, Config::default());
    let set = train(
        &program,
        &[200, 250].map(|count| Input::from_bytes("", &[count])),
        &Options { max_chips: 1, ..Options::default() },
    );
    assert_eq!(set.chips.len(), 1);
    assert_eq!(checked_run(&program, &set, &Input::from_bytes("", &[0]), UNLIMITED).tally.fused, 0);
}

#[test]
fn no_chip_takes_a_hinted_word_for_untouched() {
    // As `openvm::io::read` does, each turn has a word hinted into a place that the turn before has read.
    let source = "next_read; lui x31, 16; hint_word x31; lw x9, 0(x31)
                  again: hint_word x31; lw x2, 0(x31); add x3, x3, x2; addi x9, x9, -4; bne x9, x0, again; exit 0";
    let program = assemble(source, Config::default());
    let set = train(&program, &[random_input(1, 300, false), random_input(2, 400, false)], &Options::default());
    let tally = checked_run(&program, &set, &random_input(3, 350, false), UNLIMITED).tally;
    assert!(20 * tally.hit > 19 * tally.attempted && 2 * tally.fused > tally.all, "{tally:?}");
}
