//! Results as people read them.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, HumanDuration};
use optiprof::{
    Checked, Commitments, Drift, Figures, GuestFiles, Listed, Merged, Part, Parts, Proved, ProvedShard, Recorded,
    Rehearsed, Reported, Sizes, Split, Summary, Synthesized, Tuned, Verified, Vm,
};

use optiprof_explainer::table::{aligned, percent};

const UNBOUNDED: &str = "unbounded: no proof can hold this set, so it can only be measured";

pub fn guest(GuestFiles { elf, config }: &GuestFiles, otherwise: &str) -> String {
    let config = config.as_ref().map_or(format!("{otherwise} configuration"), |path| path.display().to_string());
    format!("{}, with {config}", elf.display())
}

pub fn recorded(recorded: &Recorded) -> String {
    let Recorded { runs, instructions, total_runs, seconds, profile, .. } = recorded;
    let (instructions, profile) = (HumanCount(*instructions), profile.display());
    let total = if total_runs > runs { format!(", which makes {total_runs} in all") } else { String::new() };
    format!("Recorded {instructions} instructions of {runs} run(s) in {seconds:.1} s{total}: {profile}")
}

pub fn synthesized(made: &Synthesized) -> String {
    let Synthesized { chips, shapes, sites, columns, messages, facts, seconds, folder, .. } = made;
    let note = if made.unbounded { format!(" ({UNBOUNDED})") } else { String::new() };
    let note =
        note + &made.previous.as_ref().map_or(String::new(), |id| format!("\nThe set before it stays, as --set {id}"));
    let shapes = if *shapes > 0 { format!(", {shapes} of them shapes for {sites} sites,") } else { String::new() };
    format!(
        "Made {chips} chips{shapes} with {columns} columns, {messages} messages and {facts} facts in {seconds:.1} s: {}{note}",
        folder.display()
    )
}

pub fn figures(figures: &Figures) -> String {
    let row = |name: &str, instructions: u64, Summary { factors, hit_rate, coverage }: Summary| {
        let factors = [factors.riscv_cells, factors.cells, factors.messages].map(|factor| format!("{factor:.2}x"));
        let shares = [hit_rate, coverage].map(percent);
        [name.to_owned(), HumanCount(instructions).to_string()]
            .into_iter()
            .chain(factors)
            .chain(shares)
            .collect::<Vec<_>>()
    };
    let header = ["input", "instructions", "RISC-V cells", "all cells", "messages", "hit rate", "coverage"];
    let mut rows =
        Vec::from_iter(figures.inputs.iter().map(|input| row(&input.name, input.instructions, input.summary)));
    if figures.inputs.len() > 1 {
        rows.push(row("all", figures.inputs.iter().map(|input| input.instructions).sum(), figures.total));
    }
    let mut note = if figures.unbounded { format!(" ({UNBOUNDED})") } else { String::new() };
    if figures.profiled_inputs > 0 {
        note += &format!(". {} of these inputs were profiled, which flatters the chips", figures.profiled_inputs);
    }
    format!(
        "{}Factors are stock over optimised, with {} chips{note}.\n\n{}In millions. The cost is cells, and six for each message.\n\n{}",
        aligned("<>>>>>>", &header, rows),
        figures.chips,
        parts(&figures.parts),
        drift(&figures.drift, figures.total.hit_rate).trim_end()
    )
}

fn parts(Split { stock, optimised }: &Split) -> String {
    let side = |sizes: Sizes, parts: &Parts| {
        let counts = [sizes.cells, sizes.messages, sizes.cost()].map(|count| format!("{:.1}", count as f64 / 1e6));
        counts.into_iter().chain([format!("{:.1}%", 100.0 * sizes.cost() as f64 / parts.total().cost() as f64)])
    };
    let row = |name: &str, of_stock, ours| {
        [name.to_owned()].into_iter().chain(side(of_stock, stock)).chain(side(ours, optimised)).collect()
    };
    let header = ["rows", "stock cells", "messages", "cost", "share", "optimised cells", "messages", "cost", "share"];
    let rows = Part::ALL.map(|part| row(part.name(), stock.0[part as usize], optimised.0[part as usize]));
    aligned("<>>>>>>>>", &header, rows.into_iter().chain([row("all", stock.total(), optimised.total())]))
}

fn drift(Drift { expected_hit_rate, chips }: &Drift, hit_rate: f64) -> String {
    let rates =
        format!("Drift: the hit rate is {}, where {} was expected", percent(hit_rate), percent(*expected_hit_rate));
    if chips.is_empty() {
        return format!("{rates}.\n");
    }
    let rows = chips.iter().map(|chip| {
        let rates = [chip.expected_hit_rate, chip.hit_rate].map(percent);
        let numbers =
            [chip.chip.to_string(), HumanCount(chip.missed_instructions).to_string()].into_iter().chain(rates);
        numbers.chain([format!("{}, in {}", chip.fact, chip.function)]).collect()
    });
    let titles = ["chip", "instructions missed", "expected", "actual", "the fact that fails most"];
    format!("{rates}. These chips miss most:\n{}", aligned(">>>><", &titles, rows))
}

pub fn sets(sets: &[Listed]) -> String {
    let rows = sets.iter().map(|listed| {
        vec![
            format!("{}{}", listed.set, if listed.current { " (current)" } else { "" }),
            listed.age_seconds.map_or(String::new(), |age| HumanDuration(Duration::from_secs(age)).to_string()),
            listed.log_stacked_height.to_string(),
            listed.app_exe_commit.map_or("none: it is unbounded".to_owned(), |commitment| commitment.to_string()),
        ]
    });
    aligned("<>><", &["set", "age", "height", "executable"], rows).trim_end().to_owned()
}

pub fn reported(Reported { report, measured, .. }: &Reported) -> String {
    let basis =
        if *measured { "" } else { "\nIts figures are estimates from the profile. For real ones, add --input." };
    format!("Wrote the report: {}{basis}", report.display())
}

pub fn rehearsed(Rehearsed { seconds, segments, instructions, public_values, .. }: &Rehearsed) -> String {
    format!(
        "Every constraint holds and every bus balances, for {} instructions in {segments} segment(s), in {seconds:.1} s. \
         No proof was made.\nPublic values: {}",
        HumanCount(*instructions),
        hex::encode(public_values)
    )
}

fn vm(vm: Vm) -> &'static str {
    if vm == Vm::Stock { "stock OpenVM" } else { "optiprof's chips" }
}

fn proof_line(proved: &Proved) -> String {
    let Proved { seconds, segments, instructions, proof, .. } = proved;
    let aggregation =
        proved.aggregation_seconds.map_or(String::new(), |seconds| format!(", aggregated in {seconds:.1} s"));
    let (instructions, vm, kept) = (HumanCount(*instructions), vm(proved.vm), kept(proved.kept_segments));
    format!(
        "Proved {instructions} instructions with {vm} in {seconds:.1} s, {segments} segment(s){kept}{aggregation}: {}",
        proof.display()
    )
}

pub fn proved(proved: &Proved) -> String {
    format!(
        "{}\nPeak memory: {}\nPublic values: {}",
        proof_line(proved),
        HumanBytes(proved.peak_bytes),
        hex::encode(&proved.public_values)
    )
}

fn kept(segments: usize) -> String {
    if segments > 0 { format!(" of which {segments} from before") } else { String::new() }
}

pub fn shard(proved: &ProvedShard) -> String {
    let ProvedShard { shard, seconds, segments, leaves, file, .. } = proved;
    if *segments == 0 {
        return format!(
            "Shard {shard} is empty, since more shards would not prove this run sooner: {}",
            file.display()
        );
    }
    let (instructions, kept) = (HumanCount(proved.instructions), kept(proved.kept_segments));
    let leaves = if *leaves > 0 { format!(", {leaves} leaf proof(s)") } else { String::new() };
    format!(
        "Proved shard {shard}, {instructions} instructions, in {seconds:.1} s, {segments} segment(s){kept}{leaves}: {}\n\
         Peak memory: {}",
        file.display(),
        HumanBytes(proved.peak_bytes)
    )
}

pub fn merged(merged: &Merged) -> String {
    let Merged { shards, segments, seconds, proof, .. } = merged;
    let kind = if merged.aggregated { "an aggregated proof" } else { "a proof" };
    format!(
        "Made {kind} of {} instructions from {shards} shard(s) in {seconds:.1} s, {segments} segment(s): {}\n\
         Public values: {}",
        HumanCount(merged.instructions),
        proof.display(),
        hex::encode(&merged.public_values)
    )
}

pub fn verified(verified: &Verified) -> String {
    let (vm, values) = (vm(verified.vm), hex::encode(&verified.public_values));
    format!("Verified a proof made with {vm}.\nExecutable: {}\nPublic values: {values}", verified.app_exe_commit)
}

pub fn checked(checked: &Checked) -> String {
    let Checked { set, chips, security_bits, app_exe_commit, .. } = checked;
    let vm = checked.app_vm_commit.map_or(String::new(), |vm| format!("\nVM:         {vm}"));
    format!(
        "All {chips} chips of set {set} are sound for this executable, and they give the key.\n\
         Security:   {security_bits:.1} bits\nExecutable: {app_exe_commit}{vm}"
    )
}

pub fn commitments(commitments: &Commitments) -> String {
    format!("Executable: {}\nVM:         {}", commitments.app_exe_commit, commitments.app_vm_commit)
}

pub fn tuned(tuned: &Tuned) -> String {
    let race = tuned.race.as_ref().map_or(String::new(), |race| {
        let [stock, optimised] = [&race.stock, &race.optimised].map(proof_line);
        format!("\n\n{stock}\n{optimised}\nOpenVM's verifier accepts both. Speed against stock: {:.2}x.", race.speedup)
    });
    format!("Profiled {} input(s) and held out these:\n{}{race}", tuned.profiled, figures(&tuned.figures))
}
