//! The selector keeps padding low, and the run stays the same.

use optiprof_chip::ChipSet;
use optiprof_fallback::{AirSize, Layout, Limits, Selector, Tally, Touched};
use optiprof_program::testing::assemble;
use optiprof_program::{Config, Input, Interpreter, Program, Space};
use optiprof_synthesizer::Options;

use crate::harness::{UNLIMITED, train, words};

const FIRST_CHIP: usize = 4;

struct Padded {
    /// Of each segment, for each AIR.
    rows: Vec<Vec<u64>>,
    cells: u64,
    tally: Tally,
    registers: Vec<u8>,
}

/// Chips are `scale` times as wide as they really are, and memory costs next to nothing.
fn run(program: &Program, set: &ChipSet, input: &Input, scale: u64, managed: bool) -> Padded {
    let chips = set.chips.iter().map(|chip| scale * chip.circuit.columns.len() as u64);
    let widths = [64, 1, 1, 1].into_iter().chain(chips).collect();
    run_with_widths(program, set, input, widths, managed)
}

fn run_with_widths(program: &Program, set: &ChipSet, input: &Input, widths: Vec<u64>, managed: bool) -> Padded {
    run_within(program, set, input, widths, managed, Limits { rows: 1 << 19, ..UNLIMITED })
}

fn run_within(
    program: &Program,
    set: &ChipSet,
    input: &Input,
    widths: Vec<u64>,
    managed: bool,
    limits: Limits,
) -> Padded {
    let airs = widths.into_iter().map(|columns| AirSize { columns, messages: 0, fixed_rows: 0 }).collect();
    let layout = Layout {
        airs,
        first_chip: FIRST_CHIP,
        air_of_executor: vec![0; 64],
        boundary: 1,
        merkle: 2,
        hasher: 3,
        spare_hasher: None,
    };
    let instructions = Interpreter::new(program, input, u64::MAX).finish().unwrap().instructions;
    let mut selector = Selector::new(program, set, &layout, input, instructions);
    selector.segmenter.counts_only = true;
    if !managed {
        selector.ignore_padding();
    }
    let mut rows = Vec::new();
    while selector.tally.all < instructions {
        let segment = selector.segment(limits).unwrap();
        assert!(segment.hashes <= segment.touched.most_hashes().min(limits.rows));
        rows.push(segment.rows);
    }
    let airs = rows.iter().flat_map(|rows| rows.iter().zip(&layout.airs)).filter(|(rows, _)| **rows > 0);
    let cells = airs.map(|(rows, air)| rows.next_power_of_two() * air.columns).sum();
    Padded { rows, cells, tally: selector.tally, registers: selector.vm.bytes(Space::Registers).to_vec() }
}

/// A loop, its chips, the one that proves most of it, and the turns in a row of that.
fn trained() -> (Program, ChipSet, usize, u32) {
    let source =
        "input; lw x1, 0(x31); again: xor x3, x3, x1; add x3, x3, x1; addi x1, x1, -1; bne x1, x0, again; exit 0";
    let program = assemble(source, Config::default());
    let set = train(&program, &[words([30_001]), words([40_007])], &Options { optimism: false, ..Options::default() });
    let rows = run(&program, &set, &words([1 << 14]), 1, false).rows.remove(0);
    let air = (FIRST_CHIP..rows.len()).max_by_key(|&air| rows[air]).unwrap();
    (program, set, air, ((1 << 14) as f64 / rows[air] as f64).round() as u32)
}

#[test]
fn rows_just_past_a_power_of_two_go_elsewhere_and_are_no_misses() {
    let (program, set, air, turns) = trained();
    let input = words([turns * (4096 + 40)]);
    let [plain, managed] = [false, true].map(|managed| run(&program, &set, &input, 1, managed));
    assert!(plain.rows[0][air] > 4096);
    assert_eq!((managed.rows.len(), managed.rows[0][air]), (1, 4096));
    assert!(managed.cells * 3 < plain.cells * 2, "{} {}", managed.cells, plain.cells);
    assert_eq!(managed.tally.hit, managed.tally.attempted);
    assert_eq!(managed.registers, plain.registers);

    let input = words([turns * 8000]);
    let [plain, managed] = [false, true].map(|managed| run(&program, &set, &input, 1, managed));
    assert_eq!(managed.rows, plain.rows, "a height that is nearly full needs no help");
}

#[test]
fn a_segment_ends_where_a_wide_chip_is_full() {
    let (program, set, air, turns) = trained();
    let input = words([turns * (8192 + 3900)]);
    let [plain, managed, again] = [false, true, true].map(|managed| run(&program, &set, &input, 200, managed));
    let mut heights: Vec<_> = managed.rows.iter().map(|rows| rows[air].next_power_of_two()).collect();
    heights.sort_unstable();
    assert_eq!((plain.rows.len(), heights), (1, vec![4096, 8192]));
    assert_eq!((managed.registers, managed.rows), (plain.registers, again.rows));
}

#[test]
fn segments_allow_for_the_hashes_that_equal_leaves_share() {
    // Neighbouring leaves are equal, so a quarter of the nodes need no row.
    let source = "input; lw x1, 0(x31); lui x2, 32
                  again: srli x3, x1, 2; sw x3, 0(x2); addi x2, x2, 4; addi x1, x1, -1; bne x1, x0, again; exit 0";
    let (program, widths) = (assemble(source, Config::default()), vec![64, 1, 1, 10_000]);
    let run = run_with_widths(&program, &ChipSet::default(), &words([(1 << 19) - 1]), widths, true);
    let mut hashes = run.rows.iter().map(|rows| rows[3]);
    let filled = |rows: u64, height: u64| rows as f64 / height as f64;
    let first = hashes.next().map(|rows| filled(rows, rows.next_power_of_two())).unwrap();
    let later = filled(hashes.clone().sum(), hashes.map(u64::next_power_of_two).sum());
    assert!(first < 0.8 && later > 0.8, "{:?}", run.rows);
}

#[test]
fn a_node_takes_a_second_hash_only_if_it_is_written() {
    let mut touched = Touched::new(&Config::default(), 1 << 20);
    let pointers = (0..1 << 13).step_by(4);
    pointers.clone().for_each(|pointer| touched.add(Space::Memory, pointer));
    // 1,024 leaves, the nodes over them, and a path to the root.
    let (nodes, read) = (2047 + u64::from(touched.tree.height) - 10, touched.most_hashes());
    assert_eq!(read, nodes + u64::from(touched.tree.height));
    pointers.for_each(|pointer| touched.write(Space::Memory, pointer));
    assert_eq!(touched.most_hashes(), read + nodes);
}

#[test]
fn stock_rows_have_a_limit_of_their_own() {
    let (program, set, ..) = trained();
    let (input, limits) = (words([20_000]), Limits { stock_cells: 64 << 12, ..UNLIMITED });
    for managed in [false, true] {
        let [stock, fused] = [&ChipSet::default(), &set]
            .map(|set| run_within(&program, set, &input, vec![64; FIRST_CHIP + set.chips.len()], managed, limits).rows);
        assert_eq!(stock.iter().map(|rows| rows[0]).max(), Some(1 << 12));
        assert_eq!(fused.len(), 1, "the rows of chips are not held to it");
    }
}
