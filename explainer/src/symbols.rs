//! A guest's functions and source lines, as far as its ELF has them.

use std::collections::BTreeSet;
use std::ops::Range;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::read::elf::ElfFile32;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

const NAMELESS: &str = "(no symbol)";

struct Function {
    pcs: Range<u32>,
    /// Without generic arguments, so the copies of a generic function share it.
    name: String,
    full_name: String,
}

#[derive(Default)]
pub struct Symbols<'a> {
    /// By address.
    functions: Vec<Function>,
    lines: Option<Context<EndianSlice<'a, LittleEndian>>>,
}

impl<'a> Symbols<'a> {
    pub fn new(elf: &'a [u8]) -> Self {
        let Ok(file) = ElfFile32::<object::LittleEndian>::parse(elf) else { return Self::default() };
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
            let name = String::from_utf8_lossy(symbol.name_bytes().ok()?);
            let (start, size) = (symbol.address() as u32, symbol.size() as u32);
            let full_name = format!("{:#}", rustc_demangle::demangle(&name));
            let name = if full_name == name { name.into() } else { shortened(&full_name.replace("->", "")) };
            Some(Function { pcs: start..start.saturating_add(size), name, full_name })
        });
        let mut functions: Vec<_> = functions.filter(|function| !function.pcs.is_empty()).collect();
        functions.sort_by(|a, b| (a.pcs.start, &a.name).cmp(&(b.pcs.start, &b.name)));
        // The linker gives functions that are alike one address.
        functions.dedup_by_key(|function| function.pcs.start);
        let section = |id: SectionId| {
            let data = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            data.map(|data| EndianSlice::new(data, LittleEndian))
        };
        Self { functions, lines: Dwarf::load(section).ok().and_then(|dwarf| Context::from_dwarf(dwarf).ok()) }
    }

    pub fn function(&self, pc: u32) -> &str {
        let before = &self.functions[..self.functions.partition_point(|function| function.pcs.start <= pc)];
        before.last().filter(|function| function.pcs.contains(&pc)).map_or(NAMELESS, |function| &function.name)
    }

    /// The pcs of every function of this name, in order.
    pub fn ranges(&self, name: &str) -> impl Iterator<Item = Range<u32>> {
        self.functions.iter().filter(move |function| function.name == name).map(|function| function.pcs.clone())
    }

    /// The names that are `text` or end in it, or else those that hold it. A symbol or a full name serves too.
    pub fn matching(&self, text: &str) -> Vec<&str> {
        let (text, end) = (format!("{:#}", rustc_demangle::demangle(text)), format!("::{text}"));
        let is = |name: &str| name == text || name.ends_with(&end);
        let tests: [&dyn Fn(&&Function) -> bool; 3] = [
            &|function| is(&function.name) || is(&function.full_name),
            &|function| function.name.contains(&text),
            &|function| function.full_name.contains(&text),
        ];
        let mut found = tests.into_iter().map(|test| {
            let functions = self.functions.iter().filter(test);
            BTreeSet::from_iter(functions.map(|function| function.name.as_str()))
        });
        Vec::from_iter(found.find(|names| !names.is_empty()).unwrap_or_default())
    }

    /// As `file:line`. Inlined code is placed where the function's own source calls it.
    pub fn line(&self, pc: u32) -> Option<String> {
        let mut frames = self.lines.as_ref()?.find_frames(pc.into()).skip_all_loads().ok()?;
        let places = std::iter::from_fn(|| frames.next().ok().flatten()).filter_map(|frame| frame.location);
        places.filter_map(|place| Some(format!("{}:{}", from_package(place.file?), place.line?))).last()
    }
}

/// `<alloc::vec::Vec<u8> as core::ops::Drop>::drop` becomes `alloc::Vec::drop`.
fn shortened(name: &str) -> String {
    // Each open bracket has the text in it so far.
    let mut levels = vec![String::new()];
    for character in name.chars() {
        let inner = levels.pop_if(|_| character == '>');
        match (inner, levels.last_mut()) {
            (Some(inner), None) => levels.push(inner),
            // A bracket that starts a path names a type. Any other holds generic arguments.
            (Some(inner), Some(outer)) if outer.is_empty() => {
                let path = Vec::from_iter(inner.split(" as ").take(1).flat_map(|own| own.split("::")));
                *outer = if let [first, .., last] = path[..] { format!("{first}::{last}") } else { path.concat() };
            }
            (Some(_), Some(outer)) => outer.truncate(outer.trim_end_matches("::").len()),
            (None, Some(text)) if character != '<' => text.push(character),
            (None, _) => levels.push(String::new()),
        }
    }
    levels.concat()
}

/// A source file's path from its package's folder on. What is above that is long, and names a user's home.
fn from_package(path: &str) -> &str {
    let package = path.rfind("/src/").and_then(|end| path[..end].rfind('/'));
    package.map_or(path, |slash| &path[slash + 1..])
}
