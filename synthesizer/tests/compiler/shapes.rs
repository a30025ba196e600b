//! One chip for many sites: what it covers, and what the checker and the circuit refuse.

use optiprof_checker::check_chips;
use optiprof_chip::{Bus, Chip, ChipSet, Lemma, Step};
use optiprof_program::testing::{assemble, random_copies, random_input};
use optiprof_program::{Config, Program};
use optiprof_synthesizer::Options;
use rayon::prelude::*;

use crate::forgery::assert_no_forgery;
use crate::harness::{Run, UNLIMITED, checked_run, each_pair, site_of, train};

/// `copy` gives the text of each of twelve copies. A `reveal` after each keeps paths from spanning them.
fn copies(copy: impl Fn(i32) -> String) -> Program {
    each_pair(&(0..12).map(|index| format!("{}; reveal x0, x1, 0;", copy(index))).collect::<String>())
}

fn trained(program: &Program, options: Options) -> (ChipSet, Run) {
    let set = train(program, &[random_input(1, 300, false), random_input(2, 400, false)], &options);
    let run = checked_run(program, &set, &random_input(3, 200, false), UNLIMITED);
    (set, run)
}

fn few_chips() -> Options {
    Options { max_chips: 3, ..Options::default() }
}

/// Each differs in registers, immediates, offsets and targets.
const COPIES: [fn(i32) -> String; 6] = [
    |i| {
        format!(
            "addi x{0}, x1, {1}; sw x{0}, {2}(x21); lw x{3}, {4}(x21)",
            4 + i,
            300 * i - 1999,
            8 * i,
            5 + i,
            400 - 12 * i
        )
    },
    |i| {
        format!(
            "andi x{0}, x1, {1}; xori x{2}, x{0}, {3}; sb x{2}, {4}(x21)",
            4 + i,
            3 + 7 * i,
            5 + i,
            -2 - 99 * i,
            5 * i
        )
    },
    |i| {
        format!(
            "lui x{0}, {1}; addi x{0}, x{0}, {2}; sltu x3, x1, x{0}; slti x4, x2, {2}",
            5 + i,
            87_000 * i + 9,
            1 - 7 * i
        )
    },
    |i| {
        format!(
            "addi x{0}, x2, {1}; bltu x1, x{0}, l{i}; {2} l{i}:",
            4 + i,
            5 + i,
            "reveal x0, x2, 0;".repeat(1 + i as usize)
        )
    },
    |i| format!("addi x4, x0, {}; sll x3, x1, x4; mul x5, x2, x4; divu x6, x5, x4", 1 + 3 * i),
    |i| {
        format!(
            "jal x29, f{i}; jal x0, e{i}; f{i}: lhu x{0}, {1}(x21); add x3, x3, x{0}; jalr x0, 0(x29); e{i}:",
            4 + i,
            2 * i
        )
    },
];

fn widest_shape(set: &ChipSet) -> usize {
    (0..set.chips.len()).max_by_key(|&chip| set.chips[chip].site_count()).unwrap()
}

#[test]
fn copies_share_a_chip_that_rejects_wrong_witnesses() {
    for (copy, optimism) in COPIES.into_iter().flat_map(|copy| [(copy, false), (copy, true)]) {
        let program = copies(copy);
        let (set, run) = trained(&program, Options { optimism, ..few_chips() });
        let shape = set.shapes().map(|(number, _)| number).max_by_key(|&shape| run.rows[shape].len()).unwrap();
        let sites = run.rows[shape].iter().map(|slots| site_of(&set.chips[shape], slots).unwrap());
        assert!(std::collections::BTreeSet::from_iter(sites).len() >= 10, "{}", copy(0));
        assert_no_forgery(&set, &run, 12);

        let (plain, without) = trained(&program, Options { optimism, shapes: false, ..few_chips() });
        assert!(plain.shapes().next().is_none() && plain.chips.iter().all(|chip| !chip.is_tile()));
        assert!(3 * without.tally.fused < 2 * run.tally.fused, "{}", copy(0));
    }
}

#[test]
fn whole_paths_and_parts_of_blocks_both_become_shapes() {
    let (calls, _) = trained(&copies(COPIES[5]), few_chips());
    assert!(calls.shapes().any(|(_, chip)| chip.blocks.len() > 1));
    // No two blocks are alike, since each has another number of the same three instructions.
    let (repeats, run) =
        trained(&copies(|i| (0..=i).map(|j| COPIES[0](j) + ";").collect()), Options { max_chips: 1, ..few_chips() });
    assert!(repeats.chips[0].is_tile() && 2 * run.tally.fused > run.tally.riscv);
}

fn is_rejected(program: &Program, chip: Chip) -> bool {
    check_chips(program, &[chip])[0].is_err()
}

#[test]
fn the_checker_reads_every_entry_of_the_table() {
    for copy in COPIES {
        let program = copies(copy);
        let (set, _) = trained(&program, few_chips());
        let chip = &set.chips[widest_shape(&set)];
        for (field, site) in chip
            .site_lookup()
            .unwrap()
            .fields
            .iter()
            .flat_map(|field| (0..chip.site_count()).map(move |site| (field, site)))
        {
            for change in [4, optiprof_program::P] {
                let mut chip = chip.clone();
                let Step::Parameter(values) = &mut chip.steps[field.terms[0].0.index()] else {
                    panic!("it is no parameter")
                };
                values[site] += change;
                assert!(is_rejected(&program, chip), "{}: site {site}, {field:?}", copy(0));
            }
        }
    }
}

#[test]
fn a_shape_needs_each_field_of_its_lookup_and_each_site_pinned() {
    for copy in COPIES {
        let program = copies(copy);
        let (set, _) = trained(&program, few_chips());
        let chip = &set.chips[widest_shape(&set)];
        let lookup = chip.circuit.messages.iter().position(|message| message.bus == Bus::Sites).unwrap();
        let changed = |change: &dyn Fn(&mut Chip)| {
            let mut chip = chip.clone();
            change(&mut chip);
            is_rejected(&program, chip)
        };
        assert!(!changed(&|_| {}));
        assert!(changed(&|chip| _ = chip.circuit.messages.remove(lookup)));
        assert!(changed(&|chip| chip.circuit.messages[lookup].received = true));
        assert!(changed(&|chip| chip.other_sites[0] = chip.other_sites[1].clone()));
        // Two lookups could be of two sites.
        assert!(changed(&|chip| {
            let mut second = chip.circuit.messages[lookup].clone();
            second.fields = chip.circuit.messages[lookup].fields.split_off(1);
            chip.circuit.messages.push(second);
        }));
        for field in 0..chip.circuit.messages[lookup].fields.len() {
            assert!(changed(&|chip| _ = chip.circuit.messages[lookup].fields.remove(field)));
        }
        for site in &chip.other_sites {
            assert!(changed(&|chip| _ = chip.pcs.remove(&site.path.last().unwrap().pc)));
        }
    }
}

#[test]
fn a_shape_is_not_one_for_a_program_that_differs_at_one_site() {
    let (set, _) = trained(&copies(COPIES[0]), few_chips());
    for (old, new) in [("addi", "xori"), ("x1,", "x2,"), ("(x21); lw", "(x20); lw"), ("101", "102"), ("316(", "320(")] {
        let other = copies(|i| if i == 7 { COPIES[0](i).replacen(old, new, 1) } else { COPIES[0](i) });
        let mut chip = set.chips[widest_shape(&set)].clone();
        let items = chip.other_sites.iter_mut().flat_map(|site| &mut site.path).chain(&mut chip.path);
        items.for_each(|item| item.instruction = other.at(item.pc));
        assert!(is_rejected(&other, chip), "{new}");
    }
}

#[test]
fn a_computed_next_pc_needs_its_product() {
    let program = copies(COPIES[3]);
    let (set, _) = trained(&program, few_chips());
    let mut chip = set.chips[widest_shape(&set)].clone();
    let scaled = chip.derivation.lemmas.iter_mut().find_map(|lemma| match lemma {
        Lemma::Scaled { value, .. } => Some(value),
        _ => None,
    });
    scaled.unwrap().constant += 4;
    assert!(check_chips(&program, &[chip])[0].as_ref().is_err_and(|fault| fault.reason.contains("do not add up")));
}

#[test]
fn random_copies_mostly_get_shapes() {
    let has_shape = |seed: &u64| {
        let program = assemble(&random_copies(*seed), Config::default());
        trained(&program, Options { max_chips: 12, ..Options::default() }).0.shapes().next().is_some()
    };
    assert!((0..12).into_par_iter().filter(has_shape).count() >= 9);
}
