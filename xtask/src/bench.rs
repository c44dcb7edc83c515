//! Builds `sr`, and hands it to the comparison in `benches/peers`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// The folder with MNIST's gzipped IDX files
    #[arg(long, value_name = "DIR")]
    mnist: PathBuf,
    /// A Python that has the packages of benches/peers/requirements.txt
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many times each peer runs
    #[arg(long, default_value_t = 3)]
    rounds: u32,
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

pub fn run(args: Args) -> Result<()> {
    let target = crate::root().join("target");
    let mut build = Command::new(env!("CARGO"));
    succeed(
        build
            .current_dir(crate::root())
            .args(["build", "--release", "--workspace", "--exclude", "sr-py", "--target-dir"])
            .arg(&target),
    )?;

    let mut compare = Command::new(args.python);
    compare.arg(crate::root().join("benches/peers/compare.py"));
    compare.arg("--sr").arg(target.join("release/sr")).arg("--mnist").arg(args.mnist);
    succeed(compare.args(["--rounds", &args.rounds.to_string()]))
}
