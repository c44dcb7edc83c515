//! `sr solve`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use sr_algos::Stop;
use sr_analysis::{Builder, Preconditioning, SolveRequest, Spec, Subject, solve};
use sr_io::{Destination, Output};
use sr_measure::Goal;
use sr_operator::Operator;

use crate::load::{Loaded, Target, explain};
use crate::options::{
    BatchArgs, GOALS, GoalArgs, METHODS, ProbeArgs, SCHEDULE, read_schedule, share, whole,
};
use crate::output::{note, print};
use crate::pictures::PictureArgs;
use crate::predict::write_predictions;
use crate::problem::ProblemArgs;
use crate::progress::Status;

pub const EXAMPLES: &str = "\
With no options, a design or a Hessian is solved to a relative error of 1e-6, by a factorisation
or by iterating, whichever is faster, and --data gets its ridge and lengthscale chosen.
Exits with 1 if the goal is not reached. --rtol 0 takes exactly --steps steps,
and so does a run on batches, or of a schedule that ends, if it has no goal.

Examples:
  sr solve --design table.csv --target-column price --intercept --out w.csv
  sr solve --hessian A.mtx --rhs b.npy --rtol 1e-8 --out x.npy
  sr solve --data wine.csv --target-column quality --test-data new.csv --model wine.model
  sr solve --design blur.npy --target photo.npy --noise 0.01 --out sharp.npy
  sr solve --design features.npy --target y.npy --batch 128 --steps 5000 --out w.npy
  sr solve --demo --method tuned --goal 1e-3 --history losses.csv";

#[derive(clap::Args)]
pub struct Args {
    /// The method to run [default: cg or stable-cg, whichever should be faster; with --batch, tuned]
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Option<Spec>,
    /// A file of your own rates to run
    #[arg(long, value_name = "FILE.csv", long_help = SCHEDULE, conflicts_with = "method")]
    schedule: Option<PathBuf>,
    #[command(flatten)]
    batch: BatchArgs,
    /// The most steps to take [default: 1e4 to 1e6, by the matrix's size]
    #[arg(long, value_name = "N", value_parser = whole::<u64>)]
    steps: Option<u64>,
    /// Stop when the solution's estimated relative error is E, or as small as rounding allows [default: 1e-6 for --design and --hessian]
    #[arg(long, value_name = "E", value_parser = share, conflicts_with_all = ["goal", "rtol", "noise"], allow_negative_numbers = true, help_heading = GOALS)]
    error: Option<f64>,
    /// Start from the solution in this file, in place of 0
    #[arg(long, value_name = "FILE")]
    start: Option<PathBuf>,
    /// Write the solution to this .npy, .csv or .mtx file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the predictions for --test-data to such a file, a column for each target or class
    #[arg(long, value_name = "FILE", requires = "test_data")]
    predictions: Option<PathBuf>,
    /// Save the model in this file, for sr predict
    #[arg(long, value_name = "FILE", conflicts_with_all = ["hessian", "spectrum", "power_law", "demo"])]
    model: Option<PathBuf>,
    /// none, diagonal, cholesky, incomplete-cholesky, nystrom or nystrom:rank=N [default: what is fastest, if no --method is given]
    #[arg(long, alias = "preconditioner", value_name = "NAME")]
    precondition: Option<Preconditioning>,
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

fn columns(block: &[f64], count: usize) -> Vec<&[f64]> {
    block.chunks(block.len() / count).collect()
}

/// The solution in a file that `--out` may have written: a column for each target.
fn read_start(path: &Path, subject: &Subject) -> Result<Vec<f64>> {
    let matrix = sr_io::read_matrix_of(path, subject.unknowns())?.matrix.into_dense()?;
    let ((rows, cols), unknowns, targets) =
        (matrix.shape(), subject.unknowns(), subject.description.targets);
    ensure!(
        (rows, cols) == (unknowns, targets) || (rows, cols, targets) == (1, unknowns, 1),
        "{}: the start is {rows} x {cols}; give a row for each of the {unknowns} unknowns, and a column for each of the {targets} targets",
        path.display()
    );
    Ok((0..cols).flat_map(|col| matrix.entries()[col..].iter().step_by(cols).copied()).collect())
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        args.problem.probe.is_none(),
        "a saved probe can be analysed, but solving needs the matrix; name the problem in place of --probe"
    );
    ensure!(args.problem.ridge.len() < 2, "only analyze takes a list of ridges; give --ridge one");
    args.pictures.make_folder()?;
    let inputs: Vec<_> = args.problem.inputs().into_iter().chain(args.schedule.clone()).collect();
    let start = args.start.as_deref().map(sr_io::file_of);
    let mut keep: Vec<&Path> = inputs.iter().map(PathBuf::as_path).collect();
    let out = args.out.as_deref().map(|path| Output::new(path, &keep)).transpose()?;
    // Only the new solution may replace the one that the run starts from.
    keep.extend(args.out.as_deref().into_iter().chain(start.as_deref()));
    let history = args.history.as_deref().map(|path| Output::new(path, &keep)).transpose()?;

    keep.extend(args.history.as_deref());
    let predictions =
        args.predictions.as_deref().map(|path| Output::new(path, &keep)).transpose()?;
    keep.extend(args.predictions.as_deref());
    let model = args.model.as_deref().map(|path| Destination::new(path, &[], &keep)).transpose()?;
    keep.extend(args.model.as_deref());
    let pictures = args.pictures.check(&keep)?;
    let ProbeArgs { products, seed } = args.probe;
    let mut request = SolveRequest {
        method: args.schedule.as_deref().map(read_schedule).transpose()?.or(args.method),
        batch: args.batch.get(),
        steps: args.steps,
        goal: args.error.map(Goal::Error).or(args.goal.get()),
        start: None,
        noise: args.goal.noise,
        precondition: args.precondition,
        history: history.is_some(),
        forecast: args.pictures.is_given(),
        products,
        seed,
    };
    let builder = Builder { keeps_samples: model.is_some(), ..args.problem.builder() }
        .for_solving(&mut request);
    let (solution, schema, dropped) = {
        let status = Status::new();
        let Loaded { subject, schema, dropped } =
            args.problem.load_with(&builder, Target::Needed, &status)?;
        request.start = args.start.as_deref().map(|path| read_start(path, &subject)).transpose()?;
        status.say("solving");
        let solution = solve(&subject, &request, &mut |progress| status.observe(progress));
        (solution.map_err(|error| explain(error, &args.problem))?, schema, dropped)
    };
    let targets = solution.problem.targets;
    match out {
        Some(_) if solution.stop == Stop::Diverged => {
            note("the run diverged, so no solution was written")
        }
        Some(out) => out.write(&[], &columns(&solution.solution, targets))?,
        None => {}
    }
    if let Some(predictions) = predictions.filter(|_| solution.stop != Stop::Diverged) {
        write_predictions(Some(predictions), (&solution.predictions, targets), &schema, &dropped)?;
    }
    match (model, &solution.model) {
        (Some(file), Some(model)) => {
            let model = model.clone().with_columns(schema)?;
            file.write_with(|out| model.write(out))?
        }
        (Some(_), None) => note("the run diverged, so no model was written"),
        (None, _) => {}
    }
    if let Some(history) = history {
        let steps: Vec<f64> = (0..solution.history.len()).map(|step| step as f64).collect();
        let (losses, residuals): (Vec<f64>, Vec<f64>) =
            solution.history.iter().map(|record| (record.loss, record.residual)).unzip();
        history.write(&["step", "loss", "residual"], &[&steps, &losses, &residuals])?;
    }
    print(args.json, &solution, &solution)?;
    pictures.write(sr_report::Page::of_solution(&solution)?, &args.problem)?;
    Ok(ExitCode::from(u8::from(!solution.is_done())))
}
