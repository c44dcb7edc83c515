//! Regenerates the paper's tables by computing them.

mod exponents;
mod rescaling;
mod stochastic;
mod table;
mod tightness;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if docs/tables.md is out of date
    #[arg(long, conflicts_with_all = ["csv", "latex"])]
    check: bool,
    /// Also write each table as CSV, in this folder
    #[arg(long, value_name = "DIR")]
    csv: Option<PathBuf>,
    /// Also write each table as LaTeX, in this folder
    #[arg(long, value_name = "DIR")]
    latex: Option<PathBuf>,
}

const HEADING: &str = "# Tables

`cargo xtask tables` computes this page. Add `--csv DIR` or `--latex DIR` for those formats.
";

pub fn run(args: Args) -> Result<()> {
    let tables =
        [exponents::table()?, rescaling::table()?, tightness::table()?, stochastic::table()?];
    let page = tables.iter().fold(HEADING.to_owned(), |page, table| page + &table.markdown());
    let path = crate::root().join("docs/tables.md");
    if args.check {
        let committed =
            std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let drift = table::first_drift(&committed, &page);
        ensure!(
            drift.is_none(),
            "docs/tables.md is out of date; run `cargo xtask tables`\n{}",
            drift.unwrap_or_default()
        );
        return Ok(());
    }
    let write = |path: PathBuf, text: String| {
        std::fs::write(&path, text).with_context(|| path.display().to_string())
    };
    write(path, page)?;
    for (folder, extension, render) in [
        (args.csv, "csv", table::Table::csv as fn(&_) -> _),
        (args.latex, "tex", table::Table::latex),
    ] {
        let Some(folder) = folder else { continue };
        std::fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        tables.iter().try_for_each(|table| {
            write(folder.join(table.name).with_extension(extension), render(table))
        })?;
    }
    Ok(())
}
