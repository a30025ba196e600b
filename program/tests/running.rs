//! The interpreter agrees with OpenVM, and refuses what OpenVM cannot prove.

use openvm_circuit::arch::VmExecutor;
use openvm_circuit::system::memory::online::LinearMemory;
use optiprof_program::testing::{assemble, random_input, random_program};
use optiprof_program::{Config, Error, F, Input, Interpreter, Program, RunError, Space};

#[test]
fn random_programs_end_as_in_openvm() {
    for seed in 0..200 {
        let (program, input) = (assemble(&random_program(seed), Config::default()), random_input(seed, 60, false));
        let executor = VmExecutor::<F, _>::new(program.config.app.app_vm_config.clone()).unwrap();
        let stock =
            executor.instance(&program.exe).unwrap().execute(input.reads.clone(), None).unwrap().memory.memory.mem;
        let mut ours = Interpreter::new(&program, &input, 1 << 20);
        let outcome = ours.finish().unwrap();
        assert_eq!(
            ours.cpu.registers.map(u32::to_le_bytes).concat(),
            stock[Space::Registers as usize].as_slice(),
            "seed {seed}"
        );
        assert!(
            ours.vm.bytes(Space::Memory)[..0x3_0000] == stock[Space::Memory as usize].as_slice()[..0x3_0000],
            "seed {seed}"
        );
        assert_eq!(outcome.public_values, stock[Space::PublicValues as usize].as_slice());
    }
}

fn failure(source: &str) -> RunError {
    Interpreter::new(&assemble(source, Config::default()), &Input::from_bytes("", &[1]), 1000).finish().unwrap_err()
}

#[test]
fn runs_that_cannot_be_proved_are_refused() {
    assert!(matches!(failure("exit 3"), RunError::Exit { code: 3, .. }));
    assert!(matches!(failure("lw x1, 2(x0); exit 0"), RunError::Access { address: 2, .. }));
    assert!(matches!(failure("sh x1, 1(x0); exit 0"), RunError::Access { address: 1, .. }));
    assert!(matches!(failure("lui x1, 131072; lb x0, 0(x1); exit 0"), RunError::Access { address: 0x2000_0000, .. }));
    assert!(matches!(failure("reveal x0, x0, 32; exit 0"), RunError::Access { address: 32, .. }));
    assert!(matches!(failure("next_read; addi x1, x0, 2; hint_word x1; exit 0"), RunError::Access { address: 2, .. }));
    assert!(matches!(failure("input; input; exit 0"), RunError::InputExhausted { .. }));
    assert!(matches!(failure("input; hint_word x31; exit 0"), RunError::InputExhausted { .. }));
    assert!(matches!(failure("next_read; hint_buffer x0, x0; exit 0"), RunError::Stock(_)));
    assert!(matches!(failure("addi x1, x0, 1"), RunError::NoInstruction { .. }));
    assert!(matches!(failure("auipc x1, 0; jalr x0, 10(x1); exit 0; exit 0"), RunError::NoInstruction { .. }));
    assert!(matches!(failure("here: jal x0, here"), RunError::Stuck { .. }));
    assert!(matches!(failure("again: addi x1, x1, 1; jal x0, again"), RunError::TooLong { limit: 1000 }));
}

#[test]
fn the_top_of_memory_is_reachable() {
    let source = "lui x1, 131072; addi x2, x0, 7; sw x2, -4(x1); lw x3, -4(x1); reveal x0, x3, 0; exit 0";
    let outcome = Interpreter::new(&assemble(source, Config::default()), &Input::default(), 100).finish().unwrap();
    assert_eq!((outcome.instructions, outcome.public_values[0]), (6, 7));
}

#[test]
fn only_a_whole_rv32im_elf_loads() {
    // On the heap it is aligned, as a file that has been read is.
    let elf = &include_bytes!("../../guests/bin/counter.elf").to_vec();
    let changed = |offset: usize, byte: u8| [&elf[..offset], &[byte], &elf[offset + 1..]].concat();
    assert!(Program::from_elf(elf, Config::default()).is_ok());
    // Empty, text, cut short, 64-bit, for x86, and with compressed instructions.
    for bytes in [vec![], b"fn main() {}".to_vec(), elf[..3000].to_vec(), changed(4, 2), changed(18, 3), changed(36, 1)]
    {
        assert!(matches!(Program::from_elf(&bytes, Config::default()), Err(Error::NotElf(_))));
    }
}

#[test]
fn a_configuration_is_known_by_its_settings() {
    let typed = "\u{feff}# mine\r\n[app_vm_config.io]\r\n[app_vm_config.rv32m]\r\n\r\n[app_vm_config.rv32i]";
    assert_eq!(Config::from_toml(typed).unwrap().digest(), Config::default().digest());
    assert_ne!(
        Config::from_toml(&format!("{typed}\n[app_vm_config.keccak]")).unwrap().digest(),
        Config::default().digest()
    );
    assert!(
        ["", "[app_vm_config.io]", "rv32i"].iter().all(|text| matches!(Config::from_toml(text), Err(Error::Config(_))))
    );
}

#[test]
fn the_keys_that_openvm_passes_over_are_known() {
    let typed = "name = 1\n[app_vm_config.rv32i]\n[app_vm_config.kecak]\n[app_vm_config.rv32m]\nsizes = [256, 8192]";
    let mut keys = Config::from_toml(typed).unwrap().ignored_keys();
    keys.sort();
    assert_eq!(keys, ["app_vm_config.kecak", "app_vm_config.rv32m.sizes", "name"]);
    assert!(Config::default().ignored_keys().is_empty());
}

#[test]
fn a_small_elf_that_claims_a_huge_image_is_refused() {
    let mut elf = include_bytes!("../../guests/bin/counter.elf").to_vec();
    let word = |offset: usize| u32::from_le_bytes(elf[offset..][..4].try_into().unwrap()) as usize;
    let first_loaded = (word(28)..).step_by(32).find(|&header| word(header) == 1).unwrap();
    elf[first_loaded + 20..][..4].copy_from_slice(&(400u32 << 20).to_le_bytes());
    assert!(matches!(Program::from_elf(&elf, Config::default()), Err(Error::ImageTooLarge { .. })));
}

#[test]
fn a_modulus_that_would_hang_openvm_is_refused() {
    let with = |modulus| format!("[app_vm_config.rv32i]\n[app_vm_config.modular]\nsupported_moduli = [\"{modulus}\"]");
    assert!([7, 15, 998_244_353].into_iter().all(|modulus| Config::from_toml(&with(modulus)).is_ok()));
    assert!([0, 1, 4, 998_244_361].into_iter().all(|modulus| Config::from_toml(&with(modulus)).is_err()));
}

#[test]
fn bursts_end_as_single_steps_do() {
    for seed in 0..200 {
        let (program, input) = (assemble(&random_program(seed), Config::default()), random_input(seed, 40, false));
        // The lower limit stops the run in the middle of a burst.
        for limit in [1 << 20, 50 + seed] {
            let [mut quick, mut slow] = [(); 2].map(|()| Interpreter::new(&program, &input, limit));
            let mut stepped = Ok(());
            while stepped.is_ok() && !slow.ended {
                stepped = slow.step(program.at(slow.cpu.pc)).map(drop);
            }
            assert_eq!(format!("{:?}", quick.finish().map(drop)), format!("{stepped:?}"), "{seed}");
            assert_eq!((quick.cpu, quick.instructions), (slow.cpu, slow.instructions), "{seed}");
        }
    }
}
