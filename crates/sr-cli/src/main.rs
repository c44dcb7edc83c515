//! The `sr` command: arguments in, text out.

mod analyze;
mod bound;
#[cfg(feature = "mpi")]
mod cluster;
mod conditions;
mod dialect;
mod host;
mod load;
mod options;
mod output;
mod pictures;
mod predict;
mod problem;
mod progress;
mod schedule;
mod solve;
mod spectrum;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Forecasts how many steps each optimiser needs on a least-squares, kernel or positive definite
/// problem, without running it, and solves it.
#[derive(Parser)]
#[command(name = "sr", version, after_help = "Start with: sr analyze --demo")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measure a problem's spectrum, and forecast each method's loss and steps
    #[command(after_help = analyze::EXAMPLES)]
    Analyze(analyze::Args),
    /// Run a method until it reaches its goal
    #[command(after_help = solve::EXAMPLES)]
    Solve(solve::Args),
    /// Predict new rows with a model that solve has saved
    #[command(after_help = predict::EXAMPLES)]
    Predict(predict::Args),
    /// List a predefined method's learning rates and momenta
    #[command(after_help = schedule::EXAMPLES)]
    Schedule(schedule::Args),
    /// Find the eigenvalues of any symmetric matrix: its ends, its trace and its density
    #[command(after_help = spectrum::EXAMPLES)]
    Spectrum(spectrum::Args),
    /// Evaluate one of the convergence theorems, or list them
    #[command(after_help = bound::EXAMPLES)]
    Bound(bound::Args),
    /// Find a problem's best spectral conditions, or relate two conditions by Lemma 2.1
    #[command(after_help = conditions::EXAMPLES)]
    Conditions(conditions::Args),
    /// Print a script that completes sr's commands and flags in a shell
    #[command(
        after_help = "Examples:\n  source <(sr completions bash)\n  sr completions fish > ~/.config/fish/completions/sr.fish"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "sr", &mut script);
    output::print(false, &(), String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    // As a member of the pool, this thread hands out work without going to sleep. If no other
    // thread can start, it stays the only member.
    let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    #[cfg(feature = "mpi")]
    return cluster::run(command);
    #[cfg(not(feature = "mpi"))]
    command()
}

fn command() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(message) => {
            return ExitCode::from(message.print().map_or(2, |()| message.exit_code() as u8));
        }
    };
    let result = match cli.command {
        Command::Analyze(args) => analyze::run(args),
        Command::Solve(args) => solve::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Schedule(args) => schedule::run(args),
        Command::Spectrum(args) => spectrum::run(args),
        Command::Bound(args) => bound::run(args),
        Command::Conditions(args) => conditions::run(args),
        Command::Completions { shell } => completions(shell),
    };
    result.unwrap_or_else(|error| {
        output::tell("error", error);
        ExitCode::from(2)
    })
}
