//! What goes to stderr: progress, warnings and errors.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use optiprof::Progress;
use optiprof_explainer::table::printable;

pub struct Screen {
    /// It hides itself unless stderr is a terminal.
    bar: ProgressBar,
    quiet: bool,
    warnings: Mutex<BTreeSet<String>>,
}

pub fn tell(label: &str, message: &str) {
    eprintln!("{label}: {}", message.lines().map(printable).collect::<Vec<_>>().join("\n"));
}

impl Screen {
    pub fn new(quiet: bool) -> Self {
        Self {
            bar: if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() },
            quiet,
            warnings: Mutex::default(),
        }
    }

    pub fn show(&self, progress: Progress) {
        let bar = &self.bar;
        match progress {
            Progress::Allowance(_) => {}
            Progress::MoreWork(amount) => bar.inc_length(amount),
            Progress::Advance(amount) => {
                bar.inc(amount);
                // Work comes in large steps, so the estimate is of the whole stage, and is made as a step ends.
                let share = bar.position() as f64 / bar.length().unwrap_or_default() as f64;
                let whole = Duration::try_from_secs_f64(bar.elapsed().as_secs_f64() / share).ok();
                whole.inspect(|&whole| bar.set_prefix(format!(" of about {}", HumanDuration(whole))));
            }
            Progress::Warning(warning) => {
                if self.warnings.lock().unwrap().insert(warning.clone()) {
                    bar.suspend(|| tell("warning", &warning));
                }
            }
            Progress::Note(note) => self.note("note", &note),
            Progress::Stage(..) if self.quiet => {}
            Progress::Stage(stage, _) if bar.is_hidden() => eprintln!("{}", stage.name()),
            Progress::Stage(stage, length) => {
                let template =
                    if length.is_some() { "{msg} {wide_bar} {elapsed}{prefix}" } else { "{spinner} {msg} {elapsed}" };
                bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
                bar.reset();
                bar.set_length(length.unwrap_or_default());
                bar.set_prefix("");
                bar.set_message(stage.name());
                bar.enable_steady_tick(Duration::from_millis(250));
            }
        }
    }

    pub fn note(&self, label: &str, message: &str) {
        if !self.quiet {
            self.bar.suspend(|| tell(label, message));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
