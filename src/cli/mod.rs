//! The command line: a file for each command. Results go to standard output, and all else to standard error.

mod add;
mod approve;
mod call;
mod check;
mod demo;
mod diff;
mod doctor;
mod eval;
mod files;
mod flags;
mod init;
mod install;
mod ledger;
mod lifecycle;
mod loader;
mod lock;
mod log;
mod login;
mod ops;
mod replay;
mod report;
mod serve;
mod storage;
mod test;
mod tools;
mod update;

use std::{fmt::Display, io::Write, path::Path, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    author::load::SelectionFile,
    contract::{Catalog, Dialect},
    selection::{Selection, Severity},
};

/// Schemas and answers are walked recursively, to depths that the parsers bound.
const STACK_BYTES: usize = 64 << 20;

const EXAMPLES: &str = "\
Examples:
  strait demo
  strait init https://git.example.com/swagger.v1.json --name gitea
  strait ops selections/gitea.yaml create issue
  strait add selections/gitea.yaml issueCreateIssue
  strait install selections/gitea.yaml --client vscode

Exit status: 0 fine, 1 errors or a failed call, 2 wrong usage.";

/// Serves a chosen few operations of a REST API as narrow, strict MCP tools
#[derive(Parser)]
#[command(name = "strait", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Treat warnings as errors
    #[arg(long, global = true, env = "STRAIT_DENY_WARNINGS", value_parser = clap::builder::BoolishValueParser::new())]
    deny_warnings: bool,
    #[command(flatten)]
    log: log::Log,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Init(init::Init),
    Ops(ops::Ops),
    Add(add::Add),
    Check(check::Check),
    Tools(tools::Tools),
    Call(call::Call),
    Serve(serve::Serve),
    Install(install::Install),
    Lock(lock::Lock),
    Diff(diff::Diff),
    Update(update::Update),
    Report(report::Report),
    Test(test::Test),
    Approve(approve::Approve),
    Ledger(ledger::Ledger),
    Login(login::Login),
    Replay(replay::Replay),
    Doctor(doctor::Doctor),
    Eval(eval::Eval),
    /// Print the JSON Schema of a selection, for editors
    #[command(after_help = "Example:\n  strait schema > selection.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(strait completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// A failure that has been reported already.
#[derive(Debug, thiserror::Error)]
#[error("failed")]
struct Reported;

type Outcome = anyhow::Result<()>;

/// What every command shares.
#[derive(Clone, Copy)]
struct Shell {
    deny_warnings: bool,
}

impl Shell {
    /// Shows a selection's diagnostics, and fails if they stop the command.
    fn report(&self, source: &SelectionFile) -> Outcome {
        source.located().iter().for_each(log::diagnostic);
        if self.passes(source) { Ok(()) } else { Err(Reported.into()) }
    }

    fn passes(&self, source: &SelectionFile) -> bool {
        source.diagnostics.errors() == 0 && !(self.deny_warnings && source.diagnostics.count(Severity::Warning) > 0)
    }

    fn compile(&self, path: &Path, dialect: Dialect) -> anyhow::Result<(SelectionFile, Catalog)> {
        let mut source = SelectionFile::open(path)?;
        let catalog = source.compile(dialect);
        self.report(&source)?;
        Ok((source, catalog.ok_or(Reported)?))
    }

    fn catalog(&self, path: &Path, dialect: Dialect) -> anyhow::Result<Catalog> {
        Ok(self.compile(path, dialect)?.1)
    }
}

/// A reader that has left, as `head` does, is no fault.
fn print(text: impl Display) -> Outcome {
    match writeln!(std::io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Rows with their columns aligned.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(64);
    let widths: [usize; N] = std::array::from_fn(width);
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let outcome = runtime.block_on(work);
    // A read of standard input cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Runs the `strait` command with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.log.start();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(cli));
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => return ExitCode::SUCCESS,
        Ok(Ok(Err(error))) if !error.is::<Reported>() => log::fail(error),
        Err(error) => log::fail(error),
        Ok(_) => {}
    }
    ExitCode::FAILURE
}

fn run(cli: Cli) -> Outcome {
    let shell = Shell { deny_warnings: cli.deny_warnings };
    match cli.command {
        Command::Demo(command) => command.run(),
        Command::Init(command) => command.run(&shell),
        Command::Ops(command) => command.run(&shell),
        Command::Add(command) => command.run(&shell),
        Command::Check(command) => command.run(&shell),
        Command::Tools(command) => command.run(&shell),
        Command::Call(command) => command.run(&shell),
        Command::Serve(command) => command.run(&shell),
        Command::Install(command) => command.run(&shell),
        Command::Lock(command) => command.run(&shell),
        Command::Diff(command) => command.run(&shell),
        Command::Update(command) => command.run(&shell),
        Command::Report(command) => command.run(&shell),
        Command::Test(command) => command.run(&shell),
        Command::Approve(command) => command.run(),
        Command::Ledger(command) => command.run(),
        Command::Login(command) => command.run(&shell),
        Command::Replay(command) => command.run(&shell),
        Command::Doctor(command) => command.run(),
        Command::Eval(command) => command.run(&shell),
        Command::Schema => print(format_args!("{:#}", schemars::schema_for!(Selection).to_value())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "strait", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    }
}
