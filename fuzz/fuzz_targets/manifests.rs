//! A set's manifest and a profile's.

#![no_main]

use std::fs;

use optiprof::Workspace;

fn read(bytes: &[u8]) {
    for place in ["", "profile"] {
        let workspace = tempfile::tempdir().unwrap();
        let folder = workspace.path().join(place);
        fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("manifest.json"), bytes)).unwrap();
        assert!(Workspace::new(workspace.path()).set(None).is_err(), "a manifest alone is not a set");
    }
}

optiprof_fuzz::target!(|bytes| read(bytes));
