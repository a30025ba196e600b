//! Finds a guest's ELF and configuration in its cargo package, where `cargo openvm` has them.

use std::path::{Path, PathBuf};

use cargo_metadata::{MetadataCommand, Package};

use crate::{Error, Listener, Progress};

const MANIFEST: &str = "Cargo.toml";
const CONFIG: &str = "openvm.toml";

/// Which of a package's executables is meant, by the options of `cargo openvm build`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub package: Option<String>,
    pub bin: Option<String>,
    pub example: Option<String>,
    /// `release` unless it is given.
    pub profile: Option<String>,
    pub target_dir: Option<PathBuf>,
}

/// Where a guest's ELF is, and its `openvm.toml` if it has one.
#[derive(Clone, Debug)]
pub struct GuestFiles {
    pub elf: PathBuf,
    pub config: Option<PathBuf>,
}

impl GuestFiles {
    /// `guest` is an ELF, or a cargo package's manifest, or a folder in one. A `config` overrides the package's.
    pub fn find(guest: &Path, config: Option<&Path>, target: &Target, listener: Listener) -> Result<Self, Error> {
        let config = config.map(Path::to_owned);
        if !guest.is_dir() && !guest.ends_with(MANIFEST) {
            if *target != Target::default() {
                let options = "--package, --bin, --example, --profile and --target-dir";
                return Err(Error::Usage(format!(
                    "{options} are for a cargo package, and {} is not one. Leave them out",
                    guest.display()
                )));
            }
            return Ok(Self { elf: guest.to_owned(), config });
        }
        let manifest = manifest_of(guest)?;
        let metadata = MetadataCommand::new().manifest_path(&manifest).no_deps().exec().map_err(|error| {
            Error::Usage(format!(
                "cargo cannot read {}: {}\nMend that, or name the guest's ELF",
                manifest.display(),
                error.to_string().trim()
            ))
        })?;
        let (package, name) = target.choose(&metadata.workspace_packages(), &manifest)?;
        let target_dir = target.target_dir.clone().unwrap_or(metadata.target_directory.clone().into());
        let profile = target.profile.as_deref().unwrap_or("release");
        let elf = openvm_build::get_dir_with_profile(target_dir, profile, target.example.is_some()).join(name);
        let build =
            format!("Run `cargo openvm build{}` in {}", target.options(), manifest.with_file_name("").display());
        if !elf.is_file() {
            let doubt = if uses_openvm(package) {
                String::new()
            } else {
                format!(", if {} is the guest: it does not depend on openvm", package.name)
            };
            return Err(Error::Usage(format!(
                "the guest has not been built: there is no {}. {build}{doubt}",
                elf.display()
            )));
        }
        if let Some(source) = newer_source(&elf) {
            listener(Progress::Warning(format!("{} has changed since the guest was built. {build}", source.display())));
        }
        let config =
            config.map_or_else(|| config_beside([&manifest, package.manifest_path.as_ref()]), |path| Ok(Some(path)))?;
        Ok(Self { elf, config })
    }
}

fn uses_openvm(package: &Package) -> bool {
    package.dependencies.iter().any(|dependency| dependency.name == "openvm")
}

fn manifest_of(guest: &Path) -> Result<PathBuf, Error> {
    let path = guest.canonicalize().map_err(|cause| optiprof_program::Error::Read { path: guest.to_owned(), cause })?;
    path.ancestors().map(|folder| folder.join(MANIFEST)).find(|manifest| manifest.is_file()).ok_or_else(|| {
        Error::Usage(format!(
            "{} is a folder, and is in no cargo package. Run this in the guest's package, or name that or its ELF before --input",
            path.display()
        ))
    })
}

impl Target {
    /// The package and the name of the one executable that is meant.
    fn choose<'a>(&self, members: &[&'a Package], manifest: &Path) -> Result<(&'a Package, &'a str), Error> {
        let own = members.iter().copied().find(|package| package.manifest_path == manifest);
        let (kind, wanted) = if self.example.is_some() { ("example", &self.example) } else { ("bin", &self.bin) };
        let executables = |packages: &[&'a Package]| -> Vec<_> {
            let all = packages.iter().flat_map(|&package| package.targets.iter().map(move |target| (package, target)));
            let of_the_kind = all.filter(|(_, target)| target.kind.iter().any(|own| own == kind));
            of_the_kind.map(|(package, target)| (package, target.name.as_str())).collect()
        };
        let in_scope = |package: &&Package| match &self.package {
            Some(name) => package.name == *name,
            None => own.is_none_or(|own| own.id == package.id),
        };
        let mut found = executables(&Vec::from_iter(members.iter().copied().filter(in_scope)));
        found.retain(|(_, name)| wanted.as_ref().is_none_or(|wanted| wanted == name));
        // A workspace usually has a host beside its guest.
        if found.iter().any(|(package, _)| uses_openvm(package)) {
            found.retain(|(package, _)| uses_openvm(package));
        }
        let (problem, choices) = match found[..] {
            [only] => return Ok(only),
            [] => {
                (format!("has no {kind} target that fits `cargo openvm build{}`", self.options()), executables(members))
            }
            _ => (format!("has {} {kind} targets", found.len()), found),
        };
        let choices = choices.iter().map(|(package, name)| format!("\n  -p {} --{kind} {name}", package.name));
        let choices = String::from_iter(choices);
        let advice = if choices.is_empty() {
            "Name the guest's own package, or its ELF"
        } else {
            "Name the guest, with one of:"
        };
        Err(Error::Usage(format!("{} {problem}. {advice}{choices}", manifest.display())))
    }

    fn options(&self) -> String {
        let target_dir = self.target_dir.as_ref().map(|path| path.display().to_string());
        let names = ["-p", "--bin", "--example", "--profile", "--target-dir"];
        let values = [&self.package, &self.bin, &self.example, &self.profile, &target_dir];
        names.iter().zip(values).filter_map(|(name, value)| Some(format!(" {name} {}", value.as_ref()?))).collect()
    }
}

/// `cargo openvm` reads the one beside the manifest where it runs, which may be the workspace's or the member's.
fn config_beside(manifests: [&Path; 2]) -> Result<Option<PathBuf>, Error> {
    match manifests.map(|manifest| Some(manifest.with_file_name(CONFIG)).filter(|config| config.exists())) {
        [Some(outer), Some(inner)] if outer != inner => Err(Error::Usage(format!(
            "there are both {} and {}. Name the one that the guest is built with, by --config",
            outer.display(),
            inner.display()
        ))),
        [outer, inner] => Ok(outer.or(inner)),
    }
}

/// By the rule that cargo leaves beside the ELF, in make's syntax.
fn newer_source(elf: &Path) -> Option<PathBuf> {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let (built, rule) = (modified(elf)?, std::fs::read_to_string(elf.with_added_extension("d")).ok()?);
    let sources = rule.split_once(": ")?.1.replace("\\ ", "\0");
    let mut sources = sources.split_whitespace().map(|source| PathBuf::from(source.replace('\0', " ")));
    sources.find(|source| source.is_file() && modified(source) > Some(built))
}
