//! `sr analyze`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use sr_algos::Sampling;
use sr_analysis::{Preconditioning, Request, Spec, analyze, log_spaced};
use sr_io::Destination;

use crate::load::{Target, explain};
use crate::options::{GoalArgs, METHODS, ProbeArgs, SCHEDULE, read_schedule, whole};
use crate::output::print;
use crate::pictures::PictureArgs;
use crate::problem::ProblemArgs;
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr analyze --demo --report demo.html
  sr analyze --hessian A.mtx --rhs b.npy --rtol 1e-8
  sr analyze --data wine.csv --target-column quality --test-data new.csv --ridge 0.1,1,10
  sr analyze --design blur.npy --target photo.npy --noise 0.01 --save-probe probe.json
  sr analyze --design features.npy --target y.npy --batch 32,128 --steps 5000 --loss-scale mse
  sr analyze --probe probe.json --method nu-method --noise 0.01
  sr analyze --data images.gz --target labels.gz --rows 10000 --method gd:lr=5e-4 --at 100,1e4";

#[derive(clap::Args)]
pub struct Args {
    /// A method to forecast. Repeat it for several [default: all, or with --batch, sgd and tuned]
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Vec<Spec>,
    /// A file of your own rates to forecast. Repeat it for several
    #[arg(long, value_name = "FILE.csv", long_help = SCHEDULE)]
    schedule: Vec<PathBuf>,
    /// Forecast the expected loss on mini-batches of these sizes
    #[arg(long, value_name = "B,B,...", value_delimiter = ',', value_parser = whole::<usize>)]
    batch: Vec<usize>,
    /// shuffle (each epoch) or independent [default: shuffle]
    #[arg(long, value_name = "HOW", requires = "batch")]
    sampling: Option<Sampling>,
    /// Forecast the loss at steps 0, 1, 2, 5, 10, ... up to N
    #[arg(long, value_name = "N", value_parser = whole::<u64>, conflicts_with = "at")]
    steps: Option<u64>,
    /// Forecast the loss at these steps
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = whole::<u64>)]
    at: Vec<u64>,
    /// Forecast with a preconditioner: diagonal, cholesky, incomplete-cholesky, nystrom or nystrom:rank=N [default: none]
    #[arg(long, alias = "preconditioner", value_name = "NAME")]
    precondition: Option<Preconditioning>,
    /// Save the probe, to analyse it again with --probe. It takes all of --products, if given
    #[arg(long, value_name = "FILE.json", conflicts_with_all = ["spectrum", "power_law"])]
    save_probe: Option<PathBuf>,
    /// Fit the exponents nu, kappa and zeta over these ranks [default: 10 to a tenth of the size, as far as the probe reaches]
    #[arg(long, value_name = "A,B", value_parser = ranks)]
    fit_ranks: Option<[usize; 2]>,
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

fn ranks(text: &str) -> Result<[usize; 2], String> {
    let (first, last) = text.split_once(',').ok_or("give two ranks, such as 10,500")?;
    Ok([whole(first)?, whole(last)?])
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.pictures.make_folder()?;
    let inputs = [args.problem.inputs(), args.schedule.clone()].concat();
    let keep: Vec<_> = inputs.iter().map(PathBuf::as_path).collect();
    let probe = args
        .save_probe
        .as_deref()
        .map(|path| Destination::new(path, &["json"], &keep))
        .transpose()?;
    let pictures = args.pictures.check(&keep)?;
    let steps = args.steps.map_or(args.at.clone(), log_spaced);
    let own = args.schedule.iter().map(|path| read_schedule(path));
    let mut request = Request {
        methods: args.method.iter().cloned().map(Ok).chain(own).collect::<Result<_>>()?,
        batches: args.batch.clone(),
        sampling: args.sampling.unwrap_or_default(),
        noise: args.goal.noise,
        precondition: args.precondition,
        save_probe: probe.is_some(),
        steps,
        goal: args.goal.get(),
        products: args.probe.products,
        fit_ranks: args.fit_ranks,
        seed: args.probe.seed,
        command: args.problem.command_line(),
    };
    let report = {
        let status = Status::new();
        let builder = args.problem.builder().taking_noise(&mut request.noise);
        let subject = args.problem.load_with(&builder, Target::Needed, &status)?.subject;
        status.say("forecasting");
        analyze(&subject, &request, &mut |progress| status.observe(progress))
            .map_err(|error| explain(error, &args.problem))?
    };
    if let Some((destination, probe)) = probe.zip(report.probe.as_ref()) {
        destination.write(&probe.to_json())?;
    }
    print(
        args.json,
        &report,
        if request.steps.is_empty() { format!("{report}") } else { format!("{report:#}") },
    )?;
    if args.pictures.is_given() {
        let status = Status::new();
        status.say("drawing");
        pictures.write(sr_report::Page::of_report(&report)?, &args.problem)?;
    }
    Ok(ExitCode::SUCCESS)
}
