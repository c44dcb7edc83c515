//! Development tasks, run as `cargo xtask TASK`.

mod bench;
mod figures;
mod runs;
mod tables;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time `sr` beside NumPy and SciPy
    Bench(bench::Args),
    /// Draw the papers' figures, in docs/figures
    Figures(figures::Args),
    /// Compute the paper's tables, and write them to docs/tables.md
    Tables(tables::Args),
}

/// The top of the repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
        Task::Figures(args) => figures::run(args),
        Task::Tables(args) => tables::run(args),
    }
}
