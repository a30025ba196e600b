//! A `.json` input.

#![no_main]

use std::path::Path;

use optiprof_program::{Input, InputFormat};

fn read(bytes: &[u8]) {
    let [guessed, openvm] =
        [None, Some(InputFormat::OpenVm)].map(|format| Input::parse(Path::new("a.json"), bytes, format));
    if let (Ok(guessed), Ok(openvm)) = (guessed, openvm) {
        assert_eq!(guessed, openvm, "OpenVM's form was taken for raw bytes");
    }
}

optiprof_fuzz::target!(|bytes| read(bytes));
