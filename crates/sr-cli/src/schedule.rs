//! `sr schedule`.

use std::process::ExitCode;

use anyhow::Result;
use sr_analysis::{RateScale, Spec, schedule};

use crate::load::explain;
use crate::options::{BatchArgs, GoalArgs, METHODS, ProbeArgs, whole};
use crate::output::print;
use crate::problem::ProblemArgs;
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr schedule --method jacobi:a=0.5 --steps 10 --lambda-max 4
  sr schedule --method tuned --steps 500 --demo --csv > rates.csv
  sr schedule --method tuned --steps 5000 --batch 128 --design features.npy --target y.npy --loss-scale mse";

#[derive(clap::Args)]
pub struct Args {
    /// A predefined method
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Spec,
    /// How many steps to list
    #[arg(long, value_name = "N", value_parser = whole::<u64>)]
    steps: u64,
    /// The largest eigenvalue, in place of a problem
    #[arg(long, value_name = "X", conflicts_with_all = ["source", "ridge", "goal", "rtol", "noise"], allow_negative_numbers = true)]
    lambda_max: Option<f64>,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    probe: ProbeArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print CSV, with every digit
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    goal: GoalArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let table = {
        let status = Status::new();
        let subject = args
            .problem
            .is_given()
            .then(|| args.problem.load(&status))
            .transpose()?
            .map(|loaded| loaded.subject);
        let ProbeArgs { products, seed } = args.probe;
        let scale = match &subject {
            Some(subject) => {
                let at_noise =
                    args.goal.noise.map(|noise| subject.goal_at_noise(noise)).transpose()?;
                RateScale::Problem {
                    subject,
                    goal: at_noise.or(args.goal.get()),
                    products,
                    seed,
                    batch: args.batch.get(),
                }
            }
            None => RateScale::without_problem(
                args.lambda_max,
                args.problem.loss_scale,
                args.batch.get(),
            )?,
        };
        schedule(&args.method, args.steps, scale, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    if args.csv {
        let (mut text, columns) = (Vec::new(), table.columns());
        let (names, values): (Vec<&str>, Vec<&[f64]>) =
            columns.iter().map(|(name, values)| (*name, &values[..])).unzip();
        sr_io::write_csv(&mut text, &names, &values)?;
        print(false, &table, String::from_utf8(text)?)?;
    } else {
        print(args.json, &table, &table)?;
    }
    Ok(ExitCode::SUCCESS)
}
