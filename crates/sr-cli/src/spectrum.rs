//! `sr spectrum`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sr_analysis::{SpectrumRequest, spectrum};

use crate::load::{Target, explain};
use crate::options::whole;
use crate::output::print;
use crate::pictures::PictureArgs;
use crate::problem::ProblemArgs;
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr spectrum --hessian H.mtx --report spectrum.html
  sr spectrum --design features.npy --json
  sr spectrum --data wine.csv --ignore-column quality --products 5000";

/// The flags of a problem that have no bearing on its eigenvalues.
const HIDDEN: [&str; 10] = [
    "target",
    "target_column",
    "one_hot",
    "test_data",
    "test_target",
    "test_rows",
    "probe",
    "spectrum",
    "power_law",
    "loss_scale",
];

/// A problem's flag, as this command's help shows it.
fn reworded(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "hessian" => arg.help("A symmetric matrix, which may be indefinite"),
        "gram" => arg.help("The same as --hessian"),
        "design" => arg.help("A matrix J, for the eigenvalues of J'J"),
        "data" => arg.help("Samples, one to a row, for the eigenvalues of their kernel"),
        "demo" => arg.help("The NTK of generated samples"),
        "ridge" => arg.help("Add X to the diagonal").value_name("X"),
        id if HIDDEN.contains(&id) => arg.hide(true),
        _ => arg,
    }
}

#[derive(clap::Args)]
#[command(mut_args(reworded))]
pub struct Args {
    /// The most products with a vector. At the matrix's size or more, it is diagonalised [default: that up to a size of 2500, else 900 to 2400]
    #[arg(long, value_name = "M", value_parser = whole::<usize>)]
    products: Option<usize>,
    /// Picks the random vectors
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pictures: PictureArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    problem: ProblemArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let ProblemArgs { design, gram, hessian, data, demo, .. } = &args.problem;
    ensure!(
        *demo || [design, gram, hessian, data].iter().any(|file| file.is_some()),
        "name a matrix with --hessian, --gram, --design or --data, or try --demo"
    );
    args.pictures.make_folder()?;
    let inputs = args.problem.inputs();
    let keep: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
    let pictures = args.pictures.check(&keep)?;
    let report = {
        let status = Status::new();
        let subject =
            args.problem.load_with(&args.problem.builder(), Target::Optional, &status)?.subject;
        let request = SpectrumRequest { products: args.products, seed: args.seed };
        spectrum(&subject, request, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    print(args.json, &report, &report)?;
    if args.pictures.is_given() {
        pictures.write(sr_report::Page::of_spectrum(&report), &args.problem)?;
    }
    Ok(ExitCode::SUCCESS)
}
