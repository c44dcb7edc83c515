//! `sr analyze`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use sr_analysis::{Recommendation, Request, Spec, analyze, log_spaced};
use sr_measure::Goal;

use crate::options::{GoalArgs, METHODS, ProbeArgs, whole};
use crate::output::print;
use crate::pictures::PictureArgs;
use crate::problem::{ProblemArgs, explain};
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr analyze --demo --report demo.html
  sr analyze --hessian A.mtx --rhs b.npy --rtol 1e-8
  sr analyze --data images.gz --target labels.gz --rows 10000 --method gd:lr=5e-4 --at 100,1e4";

#[derive(clap::Args)]
pub struct Args {
    /// A method to forecast. Repeat it for several [default: all]
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Vec<Spec>,
    /// Forecast the loss at steps 0, 1, 2, 5, 10, ... up to N
    #[arg(long, value_name = "N", value_parser = whole::<u64>, conflicts_with = "at")]
    steps: Option<u64>,
    /// Forecast the loss at these steps
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = whole::<u64>)]
    at: Vec<u64>,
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
    let keep: Vec<&Path> = args.problem.files().map(|(_, path)| path).collect();
    let pictures = args.pictures.check(&keep)?;
    let steps = args.steps.map_or(args.at, log_spaced);
    let request = Request {
        methods: args.method,
        steps,
        goal: args.goal.get(),
        products: args.probe.products,
        seed: args.probe.seed,
    };
    let mut report = {
        let status = Status::new();
        let subject = args.problem.load(&status)?;
        status.say("forecasting");
        analyze(&subject, &request, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    if let Some(recommendation) = &mut report.recommendation {
        recommendation.command =
            Some(solve_command(&args.problem, &args.probe, recommendation, report.goal)?);
    }
    print(
        args.json,
        &report,
        if request.steps.is_empty() { format!("{report}") } else { format!("{report:#}") },
    )?;
    if args.pictures.is_given() {
        let status = Status::new();
        status.say("drawing");
        pictures.write(report.page()?, &args.problem)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The command that runs a recommendation, quoted for a POSIX shell.
fn solve_command(
    problem: &ProblemArgs,
    probe: &ProbeArgs,
    recommendation: &Recommendation,
    goal: Goal,
) -> Result<String> {
    let goal = match goal {
        Goal::Loss(share) => ("--goal", share),
        Goal::Residual(share) => ("--rtol", share),
    };
    let flags = [
        ("--method", Some(recommendation.method.to_string())),
        (goal.0, Some(format!("{:e}", goal.1))),
        ("--steps", recommendation.step_limit.map(|steps| steps.to_string())),
        ("--products", probe.products.map(|products| products.to_string())),
        ("--seed", (probe.seed != 0).then(|| probe.seed.to_string())),
    ];
    let mut command = String::from(if problem.is_demo() { "sr solve --demo" } else { "sr solve" });
    for (flag, value) in problem.flags().into_iter().chain(flags) {
        let Some(value) = value else { continue };
        // Specs have commas and equals signs, which are safe but which shlex would quote.
        let plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "=,:.+-".contains(c));
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        command += &format!(
            " {flag}{joint}{}",
            if plain { value.as_str().into() } else { shlex::try_quote(&value)? }
        );
    }
    Ok(command)
}
