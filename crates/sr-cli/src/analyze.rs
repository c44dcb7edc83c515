//! `sr analyze`.

use std::process::ExitCode;

use anyhow::Result;
use sr_analysis::{Request, Spec, analyze, log_spaced};

use crate::options::{GoalArgs, whole};
use crate::output::print;
use crate::problem::{ProblemArgs, explain};
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr analyze --demo
  sr analyze --hessian A.mtx --rhs b.npy --rtol 1e-8
  sr analyze --data images.gz --target labels.gz --rows 10000 --method gd:lr=5e-4 --at 100,1e4";

#[derive(clap::Args)]
pub struct Args {
    /// A method to forecast, as NAME or NAME:KEY=VALUE,... Repeat it for several [default: all]
    ///
    /// gd, hb, nag: alpha (in units of 1/lambda_max) or lr (absolute), and beta
    /// jacobi: a, b, r
    /// Omitted parameters come from the problem.
    #[arg(long, value_name = "SPEC", verbatim_doc_comment)]
    method: Vec<Spec>,
    /// Forecast the loss at steps 0, 1, 2, 5, 10, ... up to N
    #[arg(long, value_name = "N", value_parser = whole::<u64>, conflicts_with = "at")]
    steps: Option<u64>,
    /// Forecast the loss at these steps
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = whole::<u64>)]
    at: Vec<u64>,
    /// The most matrix products to probe with [default: 300 to 2500, by the matrix's size]
    #[arg(long, value_name = "M", value_parser = whole::<usize>)]
    products: Option<usize>,
    /// Picks the random vector that finds lambda_max
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    problem: ProblemArgs,
    #[command(flatten)]
    goal: GoalArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let steps = args.steps.map_or(args.at, log_spaced);
    let request = Request {
        methods: args.method,
        steps,
        goal: args.goal.get(),
        products: args.products,
        seed: args.seed,
    };
    let report = {
        let status = Status::new();
        let subject = args.problem.load(&status)?;
        status.say("forecasting");
        analyze(&subject, &request, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    print(
        args.json,
        &report,
        if request.steps.is_empty() { format!("{report}") } else { format!("{report:#}") },
    )?;
    Ok(ExitCode::SUCCESS)
}
