//! `sr solve`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use sr_algos::Stop;
use sr_analysis::{SolveRequest, Spec, solve};
use sr_io::Output;
use sr_measure::Form;

use crate::options::{GoalArgs, METHODS, ProbeArgs, whole};
use crate::output::print;
use crate::pictures::PictureArgs;
use crate::problem::{ProblemArgs, explain};
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Exits with 1 if the goal is not reached. --rtol 0 takes exactly --steps steps.

Examples:
  sr solve --hessian A.mtx --rhs b.npy --rtol 1e-8 --out x.npy
  sr solve --demo --method tuned --goal 1e-3 --history losses.csv";

#[derive(clap::Args)]
pub struct Args {
    /// The method to run [default: stable-cg for a dense matrix, else cg]
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Option<Spec>,
    /// The most steps to take [default: 1e4 to 1e6, by the matrix's size]
    #[arg(long, value_name = "N", value_parser = whole::<u64>)]
    steps: Option<u64>,
    /// Write the solution to this .npy, .csv or .mtx file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the step, loss and residual of every step to this file
    #[arg(long, value_name = "FILE.csv")]
    history: Option<PathBuf>,
    #[command(flatten)]
    pictures: PictureArgs,
    #[command(flatten)]
    probe: ProbeArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    goal: GoalArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut keep: Vec<&Path> = args.problem.files().map(|(_, path)| path).collect();
    let out = args.out.as_deref().map(|path| Output::new(path, &keep)).transpose()?;
    keep.extend(args.out.as_deref());
    let history = args.history.as_deref().map(|path| Output::new(path, &keep)).transpose()?;

    keep.extend(args.history.as_deref());
    let pictures = args.pictures.check(&keep)?;
    let ProbeArgs { products, seed } = args.probe;
    let request = SolveRequest {
        method: args.method,
        steps: args.steps,
        goal: args.goal.get(),
        history: history.is_some(),
        forecast: args.pictures.is_given(),
        products,
        seed,
    };
    let solution = {
        let status = Status::new();
        let subject = args.problem.load(&status)?;
        status.say("solving");
        solve(&subject, &request, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    match out {
        Some(_) if solution.stop == Stop::Diverged => {
            eprintln!("note: the run diverged, so no solution was written")
        }
        Some(_) if solution.stop == Stop::Floor && solution.problem.form == Form::Hessian => {
            eprintln!("note: the system has no solution, so none was written")
        }
        Some(out) => out.write(&[], &[&solution.solution])?,
        None => {}
    }
    if let Some(history) = history {
        let steps: Vec<f64> = (0..solution.history.len()).map(|step| step as f64).collect();
        let (losses, residuals): (Vec<f64>, Vec<f64>) =
            solution.history.iter().map(|record| (record.loss, record.residual)).unzip();
        history.write(&["step", "loss", "residual"], &[&steps, &losses, &residuals])?;
    }
    print(args.json, &solution, &solution)?;
    pictures.write(solution.page(), &args.problem)?;
    Ok(ExitCode::from(u8::from(!solution.is_done())))
}
