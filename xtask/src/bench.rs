//! Builds our side, and hands it to the comparison in `benches/peers`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// The rows to run [default: all, and then the table in docs/performance.md is written]
    rows: Vec<u32>,
    /// The folder with MNIST's gzipped IDX files, for rows 1 to 4, 13, 18 and 20
    #[arg(long, value_name = "DIR")]
    mnist: Option<PathBuf>,
    /// The SuiteSparse collection's bcsstk13.mtx, for rows 15 and 17
    #[arg(long, value_name = "FILE")]
    bcsstk13: Option<PathBuf>,
    /// A Python that has the packages of benches/peers/requirements.txt
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// How many times each side runs
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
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
    build
        .args([
            "build",
            "--release",
            "--workspace",
            "--features",
            "sr-benches/worker",
            "--target-dir",
        ])
        .arg(&target);
    succeed(build.env("PYO3_BUILD_EXTENSION_MODULE", "1").current_dir(crate::root()))?;

    let mut compare = Command::new(args.python);
    compare
        .arg(crate::root().join("benches/peers/compare.py"))
        .arg("--build")
        .arg(target.join("release"));
    compare.args(args.mnist.iter().flat_map(|folder| ["--mnist".as_ref(), folder.as_os_str()]));
    compare.args(args.bcsstk13.iter().flat_map(|file| ["--bcsstk13".as_ref(), file.as_os_str()]));
    succeed(
        compare
            .args(["--rounds", &args.rounds.to_string()])
            .args(args.rows.iter().map(u32::to_string)),
    )
}
