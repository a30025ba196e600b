//! The library, as a host uses it. `examples/host.rs` runs as a test too.

use openvm_sdk::{F, StdIn};
use optiprof::{Error, Input, Inputs, Vm, Workspace, save_input};

use crate::harness::{Project, turn};

#[test]
fn a_saved_stdin_comes_back_whole() {
    let (project, mut stdin) = (Project::new(), StdIn::from_bytes(b"bytes"));
    stdin.write(&(7u64, "seven"));
    stdin.write_bytes(&[]);
    stdin.write_field(&[F::new(256), F::new(0x7800_0000)]);
    save_input(stdin.clone(), &project.path("inputs/saved.json")).unwrap();
    let loaded = Inputs::new(&[project.path("inputs")]).unwrap().load(0).unwrap();
    assert_eq!(StdIn::from(loaded).buffer, stdin.buffer);
    assert!(save_input(stdin, &project.path("saved.bin")).is_err() && !project.path("saved.bin").exists());
}

#[test]
fn a_prover_serves_on_after_a_failure() {
    let (_turn, project) = (turn(), Project::stored());
    let (set, silence) = (Workspace::new(project.path("optiprof")).set(None).unwrap(), &|_| {});
    let mut prover = set.prover(Vm::Optimised, silence).unwrap();
    let mut first = prover.prove(StdIn::from_bytes(&[1, 2, 3]), silence).unwrap();
    assert!(matches!(prover.prove(StdIn::default(), silence), Err(Error::Run { .. })));
    first.proof.0.user_public_values.public_values.reverse();
    assert!(prover.aggregate(first.proof, silence).is_err_and(|error| error.is_rejection()));

    let input = Input::load(&project.path("input"), None).unwrap();
    let second = prover.prove(&input, silence).unwrap();
    assert_eq!(second.public_values, first.public_values);
    assert!(second.proof.verify(&set.app_key(Vm::Optimised).unwrap(), set.exe_commitment().unwrap()).is_ok());
}
