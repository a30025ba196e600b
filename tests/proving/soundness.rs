//! Real proofs of small programs, honest and not, put to OpenVM's verifier.

use optiprof_checker::check_chips;
use optiprof_chip::ChipSet;
use optiprof_fallback::Limits;
use optiprof_program::testing::{assemble, random_input, random_program};
use optiprof_program::{Config, Input, Interpreter, P, Program};
use optiprof_prover::{
    AppKey, AppProof, Error, Meter, Parameters, Pieces, Prover, Recursion, Run, SegmentLimits, StockProver,
    exe_commitment, parameters_with_height,
};
use optiprof_synthesizer::{Options, synthesize};

use crate::harness::{Project, elf, turn};

pub const MAX_INSTRUCTIONS: u64 = 1 << 20;

pub fn parameters() -> Parameters {
    parameters_with_height(19)
}

pub fn limits(program: &Program) -> SegmentLimits {
    SegmentLimits::new(&program.config, &parameters(), 12).unwrap()
}

pub fn train(program: &Program, inputs: [Input; 2]) -> ChipSet {
    let profile =
        optiprof_profiler::record(program, 2, |run| Ok(inputs[run].clone()), MAX_INSTRUCTIONS, |_| {}).unwrap();
    let set = synthesize(program, &profile, &Options { max_chips: 20, ..Options::default() }, &|| {});
    assert!(!set.chips.is_empty() && check_chips(program, &set.chips).iter().all(Result::is_ok));
    set
}

/// Of unknown length.
pub fn run<'a>(program: &Program, input: &'a Input) -> Run<'a> {
    Run { input, instructions: MAX_INSTRUCTIONS, limits: limits(program).optimised }
}

pub fn prove(prover: &mut Prover, program: &Program, input: &Input, dishonest: bool) -> Result<AppProof, Error> {
    prover.prove_whole(run(program, input), |selector| selector.dishonest = dishonest)
}

/// What a dry run says is wrong.
pub fn fault(prover: &mut Prover, program: &Program, input: &Input, dishonest: bool) -> Option<String> {
    let rehearsed = prover.rehearse(run(program, input), |selector| selector.dishonest = dishonest, &|_| {});
    rehearsed.err().map(|error| error.to_string())
}

pub fn verify(prover: &Prover, program: &Program, proof: &AppProof) -> Result<Vec<u8>, Error> {
    proof.verify(&prover.key, exe_commitment(program, &parameters()).unwrap())
}

pub fn pairs(body: &str) -> Program {
    pairs_with(body, Config::default())
}

fn pairs_with(body: &str, config: Config) -> Program {
    let source = format!(
        "input; addi x20, x31, 0; slli x30, x30, 2; add x30, x30, x20
         again: lw x1, 0(x20); lw x2, 4(x20); {body}; addi x20, x20, 8; bltu x20, x30, again; reveal x0, x3, 0; exit 0"
    );
    assemble(&source, config)
}

/// Small pairs that differ, with `odd` among them.
pub fn small_pairs(count: u32, odd: &[u32]) -> Input {
    let usual = || (0..count).flat_map(|index| [index % 50 + 60, index % 47 + 1]);
    Input::from_bytes(
        "",
        &usual().chain(odd.iter().copied()).chain(usual()).flat_map(u32::to_le_bytes).collect::<Vec<_>>(),
    )
}

#[test]
fn random_programs_satisfy_every_constraint_and_bus() {
    let _turn = turn();
    for seed in 0..10 {
        // Extensions add AIRs and buses between the stock ones and ours.
        let extension = if seed == 0 { "[app_vm_config.keccak]\n[app_vm_config.sha2]" } else { "" };
        let program =
            assemble(&random_program(seed), Config::from_toml(&(Config::default().text + extension)).unwrap());
        let set = train(&program, [random_input(1, 200, seed % 2 == 0), random_input(2, 300, seed % 2 == 0)]);
        let (input, mut prover) = (random_input(3, 200, false), Prover::new(&program, &parameters(), &set).unwrap());
        let outcome = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap();
        let proof = prove(&mut prover, &program, &input, false).unwrap();
        assert_eq!(verify(&prover, &program, &proof).unwrap(), outcome.public_values, "seed {seed}");
    }
}

#[test]
fn awkward_programs_are_proved() {
    let _turn = turn();
    let cases = [
        // `bigint` widens the table that the stock multiplication looks up its carries in.
        ("mul x4, x1, x2; mulhu x5, x4, x4; add x3, x3, x4; add x3, x3, x5", "[app_vm_config.bigint]"),
        // Nested operations on bits must not raise the degree.
        (
            "sltu x4, x1, x2; slti x5, x1, 80; slti x6, x2, 9; xor x7, x4, x5; and x7, x7, x6; or x7, x7, x4; xor x3, x3, x7",
            "",
        ),
    ];
    for (body, extension) in cases {
        let program = pairs_with(body, Config::from_toml(&(Config::default().text + extension)).unwrap());
        let set = train(&program, [random_input(1, 200, false), random_input(2, 300, false)]);
        let (input, parameters) = (random_input(3, 100, false), parameters_with_height(21));
        let mut prover = Prover::new(&program, &parameters, &set).unwrap();
        let limits = SegmentLimits::new(&program.config, &parameters, 12).unwrap().optimised;
        let proof = prover.prove_whole(Run { limits, ..run(&program, &input) }, |_| {}).unwrap();
        let verified = proof.verify(&prover.key, exe_commitment(&program, &parameters).unwrap()).unwrap();
        assert_eq!(verified, Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap().public_values);
    }
}

/// Such a proof pays for the pin and for padding. All that it gains is the table that only products and quotients need.
#[test]
fn a_run_that_enters_one_chip_once_or_none_costs_less_than_stock() {
    let source = "input; lbu x2, 0(x31); beq x2, x0, end; again: addi x2, x2, -1; add x3, x3, x2; bne x2, x0, again
                  end: reveal x0, x3, 0; exit 0";
    let (_turn, program) = (turn(), assemble(source, Config::default()));
    let profile = optiprof_profiler::record(&program, 1, |_| Ok(Input::from_bytes("", &[250])), 1 << 20, |_| {});
    let options = Options { max_chips: 1, superblocks: false, optimism: false, ..Options::default() };
    let set = synthesize(&program, &profile.unwrap(), &options, &|| {});
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let meter = Meter::new(&program, &parameters(), limits(&program)).unwrap();
    for trips in [0, 1] {
        let input = Input::from_bytes("", &[trips]);
        let proof = prove(&mut prover, &program, &input, false).unwrap();
        assert!(verify(&prover, &program, &proof).is_ok());
        let instructions = Interpreter::new(&program, &input, MAX_INSTRUCTIONS).finish().unwrap().instructions;
        assert_eq!(
            meter.optimised(&set, &input, instructions, &|_| {}, &mut |_| {}).unwrap().tally.fused,
            3 * u64::from(trips)
        );
        let (ours, stock) = (proof.sizes(&prover.key), meter.stock(&input, instructions).unwrap().sizes);
        assert!(ours.cells + (1 << 20) < stock.cells && ours.messages < stock.messages, "{ours:?} {stock:?}");
    }
}

#[test]
fn tiny_segments_end_with_the_stock_provers_memory() {
    let (_turn, program) = (turn(), pairs("add x3, x3, x1; sb x3, 5(x20)"));
    let (set, input) = (train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]), small_pairs(100, &[!0, !0]));
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let tiny = Limits { clock: 310, ..limits(&program).optimised };
    let proof = prover.prove_whole(Run { limits: tiny, ..run(&program, &input) }, |_| {}).unwrap();
    let stock = StockProver::new(&program, &parameters(), &limits(&program)).unwrap().prove(&input, &|_| {}).unwrap();
    assert!(proof.segments() > 1 && verify(&prover, &program, &proof).is_ok());
    // The path from the public values to the root holds the hashes of the registers and of all memory.
    assert_eq!(proof.0.user_public_values.proof, stock.0.user_public_values.proof);
}

#[test]
fn segments_that_open_wide_rows_get_a_leaf_each() {
    let (_turn, program, set) = (turn(), pairs("add x3, x3, x1"), ChipSet::default());
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let mut proof = prove(&mut prover, &program, &small_pairs(1, &[]), false).unwrap();
    let recursion = Recursion::new(&prover.key, exe_commitment(&program, &parameters()).unwrap(), &limits(&program));
    let leaves = |proof: &AppProof| recursion.missing_leaves(&Pieces::of(proof.clone())).len();
    // Only the proof's shape counts here.
    proof.0.per_segment = vec![proof.0.per_segment[0].clone(); 3];
    assert_eq!(leaves(&proof), 1);
    let rows =
        proof.0.per_segment.iter_mut().flat_map(|own| &mut own.whir_proof.initial_round_opened_rows[0]).flatten();
    rows.for_each(|row| row.resize(parameters().w_stack, row[0]));
    assert_eq!(leaves(&proof), 3);
    // The last layer has one child.
    assert_eq!([1, 9, 10].map(|leaves| recursion.layers(leaves)), [vec![1, 1, 1], vec![3, 1, 1], vec![4, 2, 1, 1]]);
}

#[test]
fn a_forced_row_is_rejected() {
    let _turn = turn();
    let cases = [
        ("add x3, x1, x2", [256, 1]),
        ("divu x3, x1, x2", [70, 0]),
        ("xor x4, x1, x2; sltiu x4, x4, 1; add x3, x3, x4", [9, 9]),
        ("slli x4, x1, 2; slli x5, x2, 2; sw x20, 0(x4); lw x3, 0(x5)", [60, 60]),
    ];
    for (body, odd) in cases {
        let program = pairs(body);
        let (set, input) = (train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]), small_pairs(40, &odd));
        let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
        let [honest, forced] = [false, true].map(|dishonest| prove(&mut prover, &program, &input, dishonest));
        assert!(verify(&prover, &program, &honest.unwrap()).is_ok());
        assert!(forced.and_then(|proof| verify(&prover, &program, &proof)).is_err(), "{body}");
        let faults = [false, true].map(|dishonest| fault(&mut prover, &program, &input, dishonest));
        assert!(matches!(faults, [None, Some(_)]), "{body}: {faults:?}");
    }
}

/// Its buses balance, so the prover has no complaint, and only the verifier stands in the way.
#[test]
fn the_verifier_rejects_a_forced_row_for_words_equal_modulo_p() {
    let (_turn, program) = (turn(), pairs("beq x1, x2, same; sw x1, 0(x0); same:"));
    let input = |count: u32, last: u32| {
        let words = (1..=count).flat_map(|index| [index.wrapping_mul(0x9e37_79b1), index.wrapping_mul(0x85eb_ca6b)]);
        Input::from_bytes("", &words.chain([7, last]).flat_map(u32::to_le_bytes).collect::<Vec<_>>())
    };
    let profile = optiprof_profiler::record(&program, 1, |_| Ok(input(300, 8)), MAX_INSTRUCTIONS, |_| {}).unwrap();
    let set =
        synthesize(&program, &profile, &Options { optimism: false, superblocks: false, ..Options::default() }, &|| {});
    let mut prover = Prover::new(&program, &parameters(), &set).unwrap();
    let forced = prove(&mut prover, &program, &input(20, 7 + P as u32), true).unwrap();
    assert!(matches!(verify(&prover, &program, &forced), Err(Error::Rejected(_))));
    assert!(fault(&mut prover, &program, &input(20, 7 + P as u32), true).unwrap().contains("breaks its constraint"));
}

#[test]
fn chips_prove_nothing_about_another_program() {
    let (_turn, adds, subtracts) = (turn(), pairs("add x3, x3, x1"), pairs("sub x3, x3, x1"));
    let (set, input) = (train(&adds, [small_pairs(100, &[]), small_pairs(200, &[])]), small_pairs(50, &[]));
    let mut prover = Prover::new(&adds, &parameters(), &set).unwrap();
    let honest = prove(&mut prover, &adds, &input, false).unwrap();
    assert!(verify(&prover, &adds, &honest).is_ok() && verify(&prover, &subtracts, &honest).is_err());
    prover.impersonate(&subtracts);
    assert!(
        prove(&mut prover, &subtracts, &input, false).and_then(|proof| verify(&prover, &subtracts, &proof)).is_err()
    );
    let pin = prover.key.0.vk.inner.per_air.iter().find(|air| air.preprocessed_data.is_some()).unwrap();
    assert!(pin.is_required, "a prover could leave the pin out");
}

#[test]
fn the_key_is_the_one_that_openvms_keygen_gives() {
    let (_turn, program) = (turn(), pairs("add x3, x3, x1"));
    for set in [train(&program, [small_pairs(100, &[]), small_pairs(200, &[])]), ChipSet::default()] {
        let [ours, openvms] = [AppKey::generate, AppKey::generate_with_openvm]
            .map(|generate| generate(&program, &parameters(), &set).unwrap().to_bytes());
        assert!(ours == openvms);
    }
}

#[test]
fn by_default_the_executables_commitment_is_stock_openvms() {
    let (_turn, project) = (turn(), Project::new());
    project.write("input", [1; 200]);
    project.json(&["record", &elf("counter"), "--input", "input"]);
    let before_chips = project.json(&["commit", "--stock"]);
    project.json(&["synthesize"]);
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project.path("optiprof/manifest.json")).unwrap()).unwrap();

    assert_eq!(manifest["exe_commitment"], before_chips["app_exe_commit"]);

    let config = openvm_sdk::config::AppConfig::riscv32(parameters_with_height(24));
    let program =
        Program::from_elf(&std::fs::read(elf("counter")).unwrap(), Config { app: config.clone(), text: String::new() })
            .unwrap();
    let stock = StockProver::new(&program, &config.system_params, &limits(&program)).unwrap();
    assert_eq!(manifest["exe_commitment"], serde_json::to_value(stock.exe_commitment()).unwrap());
}
