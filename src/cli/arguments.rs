//! The commands and their options.

use super::exploration::Exploration;
use crate::driver::explore::Switch;
use crate::driver::prove::Engine;
use crate::driver::simulate::MAX_STEPS;
use crate::encode::Capacity;
use crate::model::Language;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum, ValueHint};
use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERDICTS: &str = "\
`paramcheck MODEL` is short for `paramcheck prove MODEL`.

Exit codes:
  0  proved, holds, bounded, simulated
  1  violated, rejected, vacuous
  2  error: bad usage or bad input
  3  unknown: a limit, or a model outside the provable fragment";

/// Proves symmetric protocols safe for every number of processes, or finds the shortest bug
#[derive(Parser)]
#[command(name = "paramcheck", version, after_help = VERDICTS, args_override_self = true)]
pub struct Arguments {
    /// Print one JSON object on standard output, and nothing else there
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Verify(Box<Task>),
    /// Print a smaller .proto model that keeps what is relevant
    Abstract(Abstract),
    /// Print the model in another language
    Convert {
        model: PathBuf,
        /// The language to print
        #[arg(long)]
        to: Target,
        /// Add these saved lemmas to the model as invariants
        #[arg(long, value_name = "FILE")]
        lemmas: Option<PathBuf>,
        /// Leave out temporal properties, which Murphi lacks
        #[arg(long)]
        no_temporal: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Run the language server on standard input and output
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long)]
        stdio: bool,
        /// The editor's process; the server ends when that does
        #[arg(long = "clientProcessId", value_name = "PID")]
        client: Option<u32>,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

/// The commands that give a verdict.
#[derive(Subcommand)]
pub enum Task {
    /// Prove every property for every number of processes, or find a counterexample
    Prove(Prove),
    /// Recheck saved lemmas against a model, with no search
    Check(Check),
    /// Check one instance of fixed size exhaustively
    Explore(Explore),
    /// Print one seeded random run, as messages
    Simulate(Simulate),
    /// Run a saved trace on a model, which may have been edited since
    Replay(Replay),
    /// Break the model in small ways, and list the changes that no property notices
    Mutate(Mutate),
    /// Decide whether channels are bounded, and by how much
    Bounds(Bounds),
}

#[derive(Args)]
pub struct Prove {
    /// Several models run in parallel, and the worst verdict stands
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// Where the lemmas go, and where earlier ones are read from [default: lemmas/<stem>.ron]
    #[arg(long, value_name = "FILE")]
    pub lemmas: Option<PathBuf>,
    /// Ignore the saved lemmas
    #[arg(long)]
    pub fresh: bool,
    /// Print the lemmas, however many there are
    #[arg(long)]
    pub show_lemmas: bool,
    /// Write an SMT-LIB 2 script; the proof holds when every check-sat answers unsat
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// Write the invariants and lemmas as a SystemVerilog checker module
    #[arg(long, value_name = "FILE")]
    pub sva: Option<PathBuf>,
    /// Fail when a rule never fires, a premise never holds, or there is no property
    #[arg(long)]
    pub strict: bool,
    /// How lemmas are found
    #[arg(long, default_value = "auto")]
    pub engine: Engine,
    /// Processes in a view [default: raised as needed]
    #[arg(short, value_parser = clap::value_parser!(u8).range(1..))]
    pub m: Option<u8>,
    /// Save the strongest set of views instead of a small set of readable lemmas
    #[arg(long)]
    pub keep_views: bool,
    /// Views: strengthen with this variable only; repeatable
    #[arg(long, value_name = "NAME")]
    pub strengthen_variable: Vec<String>,
    /// Views: strengthen this rule only; repeatable
    #[arg(long, value_name = "NAME")]
    pub strengthen_rule: Vec<String>,
    /// Liveness: try this rule first as one that leads to the goal; repeatable
    #[arg(long, value_name = "RULE", value_hint = ValueHint::Other)]
    pub helpful: Vec<String>,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Check {
    pub model: PathBuf,
    /// A lemma file that `prove` wrote
    pub lemmas: PathBuf,
    /// Write an SMT-LIB 2 script; the proof holds when every check-sat answers unsat
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// Write the invariants and lemmas as a SystemVerilog checker module
    #[arg(long, value_name = "FILE")]
    pub sva: Option<PathBuf>,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Explore {
    /// Several models run in parallel, and the worst verdict stands
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// The number of processes [default: as the model declares]
    #[arg(short, value_parser = clap::value_parser!(u32).range(1..))]
    pub n: Option<u32>,
    #[command(flatten)]
    pub options: Exploration,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Simulate {
    pub model: PathBuf,
    /// The number of processes [default: as the model declares]
    #[arg(short, value_parser = clap::value_parser!(u32).range(1..))]
    pub n: Option<u32>,
    /// The length of the run [default: 30, or with --pick until you stop]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_STEPS)))]
    pub steps: Option<u32>,
    /// Which run
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Ask for each step, with undo
    #[arg(long)]
    pub pick: bool,
    /// Whether a deadlock is a violation
    #[arg(long, default_value = "on")]
    pub deadlock: Switch,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Replay {
    pub model: PathBuf,
    /// A trace file that `--trace` wrote
    #[arg(value_name = "TRACE")]
    pub saved: PathBuf,
    /// As the trace was found with
    #[arg(long, default_value = "declared")]
    pub capacity: Capacity,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Mutate {
    pub model: PathBuf,
    /// Where earlier lemmas are read from; it is not written [default: lemmas/<stem>.ron]
    #[arg(long, value_name = "FILE")]
    pub lemmas: Option<PathBuf>,
    #[command(flatten)]
    pub terms: Terms,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Bounds {
    /// Several models run in parallel, and the worst verdict stands
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    /// Check only this process or proctype; repeatable
    #[arg(long = "process", value_name = "NAME")]
    pub processes: Vec<String>,
    /// List the control-flow cycles with their effect vectors
    #[arg(long)]
    pub cycles: bool,
    /// Save the linear program in LP format
    #[arg(long, value_name = "FILE")]
    pub lp: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Abstract {
    pub model: PathBuf,
    /// Keep this variable or field, and do not refine; repeatable
    #[arg(long, value_name = "VARIABLE", value_hint = ValueHint::Other)]
    pub keep: Vec<String>,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Terms {
    /// Claim nothing about fewer processes than this
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub min_n: u16,
    /// How much room networks and queues have
    #[arg(long, default_value = "declared")]
    pub capacity: Capacity,
    /// Also prove that no reachable state is deadlocked
    #[arg(long, default_value = "off")]
    pub deadlock: Switch,
    /// Also prove the liveness declarations
    #[arg(long, default_value = "off")]
    pub liveness: Switch,
}

impl From<&Terms> for crate::driver::question::Terms {
    fn from(terms: &Terms) -> Self {
        Self {
            capacity: terms.capacity,
            min_n: terms.min_n.into(),
            deadlock: terms.deadlock == Switch::On,
            liveness: terms.liveness == Switch::On,
        }
    }
}

#[derive(Args)]
pub struct Selection {
    /// Only this property; repeatable
    #[arg(long = "property", value_name = "NAME", value_hint = ValueHint::Other)]
    pub names: Vec<String>,
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub limits: Limits,
    /// Save the counterexample or the simulated run, for `replay`
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub trace: Option<PathBuf>,
    /// Write the trace as a waveform
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub vcd: Option<PathBuf>,
    /// Write JUnit XML, with a test case for each property
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub junit: Option<PathBuf>,
    /// Write a self-contained HTML page
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Limits {
    /// Give up once the whole call has taken this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Limits")]
    pub timeout: Option<Duration>,
    /// Give up once the process holds this much memory: mebibytes, or with a unit, as in 2G
    #[arg(long, value_name = "MIB", value_parser = mebibytes, help_heading = "Limits")]
    pub memory: Option<u32>,
    /// Threads that search [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub threads: Option<NonZeroU16>,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the model")]
pub struct Reading {
    /// Override a constant, or define one that the model leaves open; repeatable
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    pub defines: Vec<(String, String)>,
    /// Read more declarations after the model, such as properties and hints; repeatable
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
    /// The model's language [default: by its extension]
    #[arg(long)]
    pub language: Option<Notation>,
    /// The process type, where it cannot be inferred; repeat it for several, each of any size
    #[arg(long, value_name = "TYPE")]
    pub pid: Vec<String>,
    /// This constant is also the number of processes; repeatable
    #[arg(long = "size", value_name = "CONSTANT", value_hint = ValueHint::Other)]
    pub sizes: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    Proto,
    Murphi,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Notation {
    Proto,
    Murphi,
    #[value(alias = "cub")]
    Cubicle,
    Promela,
}

impl From<Notation> for Language {
    fn from(notation: Notation) -> Self {
        match notation {
            Notation::Proto => Language::Proto,
            Notation::Murphi => Language::Murphi,
            Notation::Cubicle => Language::Cubicle,
            Notation::Promela => Language::Promela,
        }
    }
}

fn mebibytes(text: &str) -> Result<u32, String> {
    let bytes = parse_size::Config::new().with_binary().with_default_factor(1 << 20).parse_size(text).ok();
    let mebibytes = bytes.and_then(|bytes| u32::try_from(bytes >> 20).ok()).filter(|&mebibytes| mebibytes > 0);
    mebibytes.ok_or_else(|| "expected a size of at least 1 MiB, such as 512 or 2G".into())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("expected a number of seconds, such as 30 or 0.5")
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.trim().into())),
        _ => Err("expected NAME=VALUE"),
    }
}

impl Arguments {
    /// Parses a command line, where `prove` may be left out.
    pub fn read(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let command = Self::command();
        let first = words.iter().skip(1).find(|word| *word != "--json");
        if first.is_some_and(|word| starts_a_proof(&command, &word.to_string_lossy())) {
            words.insert(1, "prove".into());
        }
        clap::FromArgMatches::from_arg_matches_mut(&mut command.try_get_matches_from(words)?)
    }
}

/// A bare word that names no file is taken for a command, so that a slip gets a suggestion.
fn starts_a_proof(command: &clap::Command, word: &str) -> bool {
    let is_command =
        command.find_subcommand(word).is_some() || ["help", "-h", "--help", "-V", "--version"].contains(&word);
    !is_command && (word.starts_with('-') || word.contains(['.', '/']) || Path::new(word).exists())
}

impl Task {
    pub fn name(&self) -> &'static str {
        self.parts().0
    }

    pub fn models(&self) -> &[PathBuf] {
        self.parts().1
    }

    pub fn common(&self) -> &Common {
        self.parts().2
    }

    fn parts(&self) -> (&'static str, &[PathBuf], &Common) {
        use std::slice::from_ref;
        match self {
            Task::Prove(task) => ("prove", &task.models, &task.common),
            Task::Check(task) => ("check", from_ref(&task.model), &task.common),
            Task::Explore(task) => ("explore", &task.models, &task.common),
            Task::Simulate(task) => ("simulate", from_ref(&task.model), &task.common),
            Task::Replay(task) => ("replay", from_ref(&task.model), &task.common),
            Task::Mutate(task) => ("mutate", from_ref(&task.model), &task.common),
            Task::Bounds(task) => ("bounds", &task.models, &task.common),
        }
    }

    pub fn certificate(&self) -> Option<&PathBuf> {
        match self {
            Task::Prove(task) => task.certificate.as_ref(),
            Task::Check(task) => task.certificate.as_ref(),
            _ => None,
        }
    }

    pub fn sva(&self) -> Option<&PathBuf> {
        match self {
            Task::Prove(task) => task.sva.as_ref(),
            Task::Check(task) => task.sva.as_ref(),
            _ => None,
        }
    }

    pub fn lemmas(&self) -> Option<&PathBuf> {
        match self {
            Task::Prove(task) => task.lemmas.as_ref(),
            Task::Mutate(task) => task.lemmas.as_ref(),
            Task::Check(task) => Some(&task.lemmas),
            _ => None,
        }
    }
}
