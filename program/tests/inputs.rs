//! Input files, as people save them.

use std::fs;

use optiprof_program::{Error, Input, InputFormat};

fn load(name: &str, text: &str, format: Option<InputFormat>) -> Result<Vec<Vec<String>>, Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let reads = Input::load(&folder.path().join(name), format)?.reads;
    Ok(reads.iter().map(|read| read.iter().map(ToString::to_string).collect()).collect())
}

#[test]
fn openvm_files_hold_several_reads() {
    let expected = [vec!["255", "2"], vec!["65537"], vec![]];
    for text in [
        r#"{"input": ["0x01ff02", "0201000100", "01"]}"#,
        "\u{feff}{\r\n\"input\": [\"01FF02\", \"0X0201000100\", \"0x01\"]}\r\n",
    ] {
        assert_eq!(load("in.json", text, None).unwrap(), expected);
        assert_eq!(load("IN.JSON", text, None).unwrap(), expected);
        assert_eq!(load("in.txt", text, Some(InputFormat::OpenVm)).unwrap(), expected);
        assert_eq!(load("in.json", text, Some(InputFormat::Raw)).unwrap()[0].len(), text.len());
    }
}

#[test]
fn other_files_are_raw_bytes() {
    assert_eq!(load("in.json", "[1]", None).unwrap(), [["91", "49", "93"]]);
    assert_eq!(load("in.json", r#"{"a":{"input":1}}"#, None).unwrap()[0].len(), 17);
    assert_eq!(load("in.bin", "", None).unwrap(), [[""; 0]]);
}

#[test]
fn doubtful_json_is_an_error_that_names_the_way_out() {
    for text in
        ["{", "", r#"{"input": 1}"#, r#"{"input": ["0x1"]}"#, r#"{"input": ["03"]}"#, r#"{"input": ["02ffffffff"]}"#]
    {
        assert!(load("in.json", text, None).unwrap_err().to_string().contains("--input-format raw"), "{text}");
    }
}

#[test]
fn a_damaged_openvm_file_is_never_raw_bytes() {
    let whole = r#"{"input": ["0x01ff02", "0x0201000100"]}"#;
    let cut = (0..whole.len()).map(|length| whole[..length].to_owned());
    let changes = [("input", "Input"), ("input", "inputs"), ("ff", "fg"), ("ff", "f"), ("]", ",]"), ("\"", "'")];
    let others = [whole.repeat(2), r#"["0x01ff02"]"#.to_owned(), r#"{"input": "0x01ff02"}"#.to_owned()];
    for text in cut.chain(changes.map(|(from, to)| whole.replace(from, to))).chain(others) {
        assert!(load("in.json", &text, None).unwrap_err().to_string().contains("--input-format raw"), "{text}");
    }
    assert!(load("in.json", "[[]]", Some(InputFormat::OpenVm)).is_err());
    for text in [r#"["01", "02"]"#, r#"{"Input": 1}"#, r#"{"hashes": ["0x01ff", "0x7700"]}"#, "[]"] {
        assert_eq!(load("in.json", text, None).unwrap()[0].len(), text.len());
    }
}

#[test]
fn a_folder_gives_its_visible_files_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [folder.path().to_owned()];
    assert!(matches!(Input::files(&paths), Err(Error::Input { .. })));
    ["b", "a 1", ".DS_Store", "._b", "Thumbs.db", "desktop.ini", "b:Zone.Identifier"]
        .iter()
        .for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    assert_eq!(Input::files(&paths).unwrap(), ["a 1", "b"].map(|name| folder.path().join(name)));
}
