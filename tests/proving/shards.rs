//! One run, proved in shares and joined, and proofs that go on after a kill.

use std::fs;
use std::path::{Path, PathBuf};

use optiprof_datasets::Guest;
use optiprof_program::{Interpreter, digest};
use optiprof_prover::{Pieces, Prover, Run};
use serde_json::Value;

use crate::harness::{HEIGHT, PUBLISHED, Project, files, turn, wait_for};
use crate::soundness::{MAX_INSTRUCTIONS, limits, pairs, parameters, small_pairs, train, verify};

/// With an `input` that takes several segments.
pub fn long_run() -> Project {
    let project = Project::stored();
    let made = project.json(&["synthesize", "--log-stacked-height", HEIGHT, "--no-optimism", "--max-chips", "3"]);
    project.limit_messages(made["folder"].as_str().unwrap(), 1_400_000);
    project.write("input", Guest::Counter.generate(100_000, 1));
    project
}

/// The files of finished segments, anywhere under `folder`.
pub fn kept_segments(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let within = |path: PathBuf| if path.is_dir() { kept_segments(&path) } else { vec![path] };
    entries.flat_map(within).filter(|path| path.to_string_lossy().contains("-segment-")).collect()
}

fn shard(project: &Project, input: &str, shard: &str, output: &str, options: &[&str]) -> Value {
    project.json(&[&["prove", "--input", input, "--shard", shard, "--output", output], options].concat())
}

fn count(answer: &Value, key: &str) -> u64 {
    answer[key].as_u64().unwrap()
}

#[test]
fn pieces_fit_together_wherever_a_run_is_cut_and_only_in_their_places() {
    let (_turn, program) = (turn(), pairs("add x3, x3, x1; sb x3, 5(x20); reveal x0, x3, 4"));
    let set = train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]);
    let (input, other) = (small_pairs(50, &[!0, 7]), small_pairs(50, &[!0 - 1, 7]));
    let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
    let run = Run { input: &input, instructions: outcome.instructions, limits: limits(&program).optimised };
    let (mut prover, mut pieces) = (Prover::new(&program, &parameters(), &set).unwrap(), Pieces::default());
    // While the input is being read, within a row, and just before the end.
    let cuts = [0, 2, 303, run.instructions - 1, run.instructions];
    for span in cuts.windows(2).rev() {
        prover.prove(run, span[0]..span[1], |_| {}, &|_| {}, &mut |piece| pieces.segments.push(piece)).unwrap();
    }
    assert_eq!(pieces.gaps(&(0..run.instructions)), []);
    assert_eq!(verify(&prover, &program, &pieces.app_proof().unwrap()).unwrap(), outcome.public_values);

    // Only a leaf's instructions count here. One ends within a segment, and one overlaps the one before.
    let leaf = |instructions| {
        let mut leaf = pieces.segments[0].clone();
        leaf.instructions = instructions;
        leaf
    };
    pieces.leaves = [cuts[2]..cuts[4], 0..100, cuts[1]..cuts[3]].map(leaf).into();
    pieces.fit_leaves();
    let bare = pieces.bare_segments().flatten().map(|segment| segment.instructions.start);
    assert_eq!((pieces.leaves.len(), Vec::from_iter(bare)), (1, vec![0, cuts[3]]));

    let mut foreign = pieces.clone();
    let mut replace = |piece| foreign.segments[2] = piece;
    prover.prove(Run { input: &other, ..run }, cuts[2]..cuts[3], |_| {}, &|_| {}, &mut replace).unwrap();
    assert!(foreign.segments[2].is_segment_under(&prover.key));
    assert!(verify(&prover, &program, &foreign.app_proof().unwrap()).is_err());
    pieces.segments.remove(1);
    assert_eq!(pieces.gaps(&(0..run.instructions)), Vec::from_iter(std::iter::once(2..303)));
    assert!(verify(&prover, &program, &pieces.app_proof().unwrap()).is_err());
}

#[test]
fn shards_give_the_proof_of_the_run_and_merge_names_each_that_is_wrong() {
    let (_turn, project) = (turn(), long_run());
    // The workers agree whatever their threads.
    let shards = [("0/3", "a", "1"), ("1/3", "b", "2"), ("2/3", "c", "3")]
        .map(|(own, output, threads)| shard(&project, "input", own, output, &["--jobs", threads]));
    let merged = project.json(&["merge", "c", "a", "b", "--output", "proof"]);
    let (verified, measured) = (project.json(&["verify", "proof"]), project.json(&["measure", "--input", "input"]));
    let run = &measured["inputs"][0];
    assert_eq!((&verified["public_values"], &verified["aggregated"]), (&run["public_values"], &false.into()));
    assert_eq!(count(&merged, "segments"), shards.iter().map(|shard| count(shard, "segments")).sum::<u64>());
    let lengths = shards.each_ref().map(|shard| count(shard, "instructions"));
    assert_eq!(lengths.iter().sum::<u64>(), count(run, "instructions"));
    let cells = shards.each_ref().map(|shard| count(shard, "cells"));
    assert!(cells.iter().all(|&own| own > 0 && 3 * own < 2 * count(&run["optimised"], "cells")), "{cells:?}");

    let (whole, again) = (project.read("b"), shard(&project, "input", "1/3", "b", &[]));
    assert_eq!((&again["kept_segments"], project.read("b")), (&again["segments"], whole.clone()));

    project.write("short", [1, 2, 3]);
    shard(&project, "short", "1/3", "other-input", &[]);
    shard(&project, "short", "1/3", "other-set", &["--dir", PUBLISHED]);
    project.write("cut", &whole[..whole.len() / 2]);
    project
        .write("changed", [&whole[..whole.len() - 9], &[!whole[whole.len() - 9]], &whole[whole.len() - 8..]].concat());
    project.write("later", "optiprof shard 2 00\n");
    // Each of these has the digest that fits it.
    let rest = &whole[whole.iter().position(|&byte| byte == b'\n').unwrap() + 1..];
    let reseal = |name: &str, rest: &[u8]| {
        project.write(name, [format!("optiprof shard 1 {}\n", digest(rest)).as_bytes(), rest].concat())
    };
    let place = rest.windows(9).position(|text| text == br#""count":3"#).unwrap() + 8;
    reseal("other-count", &[&rest[..place], b"4", &rest[place + 1..]].concat());
    let middle = rest.len() / 2;
    reseal("forged", &[&rest[..middle], &[rest[middle] ^ 1], &rest[middle + 1..]].concat());
    let cases: [(&[&str], &str); 12] = [
        (&["a", "c"], "shard 1/3 is missing"),
        (&["b"], "shard 2/3 is missing"),
        (&["a", "b", "c", "./b"], "shard 1/3 is repeated, in b and ./b"),
        (&["a", "cut", "c"], "cut is damaged"),
        (&["a", "changed", "c"], "changed is damaged"),
        (&["a", "forged", "c"], "error: forged "),
        (&["a", "proof", "c"], "proof is damaged, or is not a shard"),
        (&["a", "absent", "c"], "absent is missing"),
        (&["a", "later", "c"], "later has format 2"),
        (&["other-input", "a", "c"], "other-input is from another run than a"),
        (&["a", "other-set", "c"], "other-set is from another run: it was proved with the chip set"),
        (&["a", "other-count", "c"], "other-count is shard 1/4, and a is 0/3"),
    ];
    for (files, words) in cases {
        project.refuses(&[&["merge", "--output", "proof"], files].concat(), 2, words);
    }
    project.refuses(&["merge", "a", "b", "c", "--output", "b"], 2, "would overwrite a shard");
}

#[test]
fn the_leaves_of_two_workers_make_one_stark() {
    let (_turn, project) = (turn(), long_run());
    project.write("input", Guest::Counter.generate(30_000, 1));
    let shards = ["0/2", "1/2"].map(|own| project.json(&["prove", "--input", "input", "--aggregate", "--shard", own]));
    assert_eq!(shards.each_ref().map(|shard| count(shard, "leaves")), [1, 1]);
    fs::remove_file(project.path("optiprof/optimised.stark.proof")).unwrap();
    project.json(&["merge", "optiprof/0-of-2.shard", "optiprof/1-of-2.shard"]);
    let verified = project.json(&["verify", "optiprof/optimised.stark.proof"]);
    assert_eq!((&verified["aggregated"], &verified["public_values"]), (&true.into(), &shards[0]["public_values"]));
    let plain = project.json(&["prove", "--input", "input", "--shard", "0/2"]);
    assert_eq!((&plain["kept_segments"], count(&plain, "leaves")), (&shards[0]["segments"], 0));
}

#[test]
fn a_shard_of_the_first_format_merges_with_one_that_a_short_run_leaves_empty() {
    let project = Project::stored();
    let empty = shard(&project, "input", "1/2", "empty", &["--aggregate"]);
    assert_eq!(["instructions", "segments", "leaves"].map(|key| count(&empty, key)), [0; 3]);
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.shard");
    project.json(&["merge", "empty", stored, "--output", "proof"]);
    assert_eq!(project.json(&["verify", "proof"])["public_values"], empty["public_values"]);
}

#[test]
fn a_proof_that_was_killed_does_only_what_is_left() {
    let (_turn, project) = (turn(), long_run());
    for options in [&[][..], &["--shard", "0/1"]] {
        let prove = [&["prove", "--input", "input", "--output", "out/file"], options].concat();
        let mut running = project.spawn(&prove);
        wait_for("three segments", || (kept_segments(&project.path("out")).len() >= 3).then_some(()));
        running.kill().and_then(|()| running.wait()).unwrap();
        // One that is damaged leaves a gap, which is proved again.
        let mut kept = kept_segments(&project.path("out"));
        kept.retain(|path| !path.to_string_lossy().ends_with("-segment-0.piece"));
        fs::write(&kept[0], "").unwrap();
        project.write("out/file.kept/notes", "the user's");

        let proved = project.json(&prove);
        assert_eq!(count(&proved, "kept_segments"), kept.len() as u64);
        assert!(count(&proved, "segments") > kept.len() as u64 + 1, "{proved}");
        let left = Vec::from_iter(files(&project.path("out")).into_keys());
        assert_eq!(left, ["file", "file.kept/notes"].map(PathBuf::from));
        if !options.is_empty() {
            project.json(&["merge", "out/file", "--output", "out/proof"]);
        }
        let verified = project.json(&["verify", if options.is_empty() { "out/file" } else { "out/proof" }]);
        assert_eq!(verified["public_values"], proved["public_values"]);
    }
}

#[test]
fn shards_that_cannot_be_are_refused_and_only_the_flag_needs_slurm() {
    let mut project = Project::stored();
    let cases: [(&[&str], &str); 7] = [
        (&["--shard", "3/3"], "the last of 3 is 2/3"),
        (&["--shard", "0/0"], "from 1 to 1000 shards"),
        (&["--shard", "0/1001"], "from 1 to 1000 shards"),
        (&["--shard", "2"], "such as 0/8"),
        (&["--shard", "0/2", "--stock"], "cannot be used with"),
        (&["--slurm", "0"], "1..=1000"),
        (&["--", "--exclusive"], "--slurm"),
    ];
    for (options, words) in cases {
        project.refuses(&[&["prove", "--input", "input"], options].concat(), 2, words);
    }
    project.prelude = "PATH=/nowhere".to_owned();
    project.refuses(&["prove", "--input", "input", "--slurm", "2"], 2, "sbatch, which is not on the PATH");
}
