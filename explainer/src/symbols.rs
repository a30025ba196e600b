//! A guest's functions and source lines, as far as its ELF has them.

use std::collections::BTreeSet;
use std::ops::Range;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::read::elf::ElfFile32;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

pub const NAMELESS: &str = "(no symbol)";

#[derive(Default)]
pub struct Symbols<'a> {
    /// By address. Copies of a generic function share a name.
    functions: Vec<(Range<u32>, String)>,
    lines: Option<Context<EndianSlice<'a, LittleEndian>>>,
}

impl<'a> Symbols<'a> {
    pub fn new(elf: &'a [u8]) -> Self {
        let Ok(file) = ElfFile32::<object::LittleEndian>::parse(elf) else { return Self::default() };
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
            let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
            let (start, size) = (symbol.address() as u32, symbol.size() as u32);
            Some((start..start.saturating_add(size), format!("{:#}", rustc_demangle::demangle(&name))))
        });
        let mut functions: Vec<_> = functions.filter(|(range, _)| !range.is_empty()).collect();
        functions.sort_by(|a, b| (a.0.start, &a.1).cmp(&(b.0.start, &b.1)));
        // The linker gives functions that are alike one address.
        functions.dedup_by_key(|function| function.0.start);
        let section = |id: SectionId| {
            let data = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            data.map(|data| EndianSlice::new(data, LittleEndian))
        };
        Self { functions, lines: Dwarf::load(section).ok().and_then(|dwarf| Context::from_dwarf(dwarf).ok()) }
    }

    pub fn function(&self, pc: u32) -> &str {
        let before = &self.functions[..self.functions.partition_point(|function| function.0.start <= pc)];
        before.last().filter(|function| function.0.contains(&pc)).map_or(NAMELESS, |function| &function.1)
    }

    /// The pcs of every function of this name, in order.
    pub fn ranges(&self, name: &str) -> impl Iterator<Item = Range<u32>> {
        self.functions.iter().filter(move |function| function.1 == name).map(|function| function.0.clone())
    }

    /// The names that are `text`, or else those that end in it, or else those that hold it.
    pub fn matching(&self, text: &str) -> Vec<&str> {
        let (text, end) = (format!("{:#}", rustc_demangle::demangle(text)), format!("::{text}"));
        let names: BTreeSet<_> = self.functions.iter().map(|function| function.1.as_str()).collect();
        let tests: [&dyn Fn(&&str) -> bool; 3] =
            [&|name| *name == text, &|name| name.ends_with(&end), &|name| name.contains(&text)];
        let mut found = tests.into_iter().map(|test| Vec::from_iter(names.iter().copied().filter(test)));
        found.find(|names| !names.is_empty()).unwrap_or_default()
    }

    /// As `file:line`. Inlined code is placed where the function's own source calls it.
    pub fn line(&self, pc: u32) -> Option<String> {
        let mut frames = self.lines.as_ref()?.find_frames(pc.into()).skip_all_loads().ok()?;
        let places = std::iter::from_fn(|| frames.next().ok().flatten()).filter_map(|frame| frame.location);
        places.filter_map(|place| Some(format!("{}:{}", place.file?, place.line?))).last()
    }
}
