//! `sr conditions`.

use std::process::ExitCode;

use anyhow::Result;
use sr_analysis::{ConditionsRequest, conditions, lemma};

use crate::load::explain;
use crate::options::ProbeArgs;
use crate::output::print;
use crate::problem::ProblemArgs;
use crate::progress::Status;

pub const EXAMPLES: &str = "\
Examples:
  sr conditions --demo
  sr conditions --power-law zeta=1,nu=1.5,size=1e4 --zeta 1 --q 2
  sr conditions --zeta 1 --source-zeta 0.5 --source-q 2";

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// Target expansion: the mass up to x is at most Q x^zeta [default: fitted]
    #[arg(long, value_name = "Z")]
    zeta: Option<f64>,
    /// That constant Q
    #[arg(long)]
    q: Option<f64>,
    /// Source condition: the sum of mass / x^zeta is at most Q [default: --zeta]
    #[arg(long, value_name = "Z")]
    source_zeta: Option<f64>,
    /// That constant Q
    #[arg(long, value_name = "Q")]
    source_q: Option<f64>,
    /// Eigenvalue decay: the k-th is at most Lambda k^-nu [default: fitted]
    #[arg(long, value_name = "V", requires = "source")]
    nu: Option<f64>,
    /// That constant Lambda
    #[arg(long, value_name = "L", requires = "source")]
    lambda: Option<f64>,
    #[command(flatten)]
    probe: ProbeArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    problem: ProblemArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args {
        zeta,
        q,
        source_zeta,
        source_q,
        nu,
        lambda,
        probe: ProbeArgs { products, seed },
        json,
        problem,
    } = args;
    let request = ConditionsRequest { zeta, q, source_zeta, source_q, nu, lambda, products, seed };
    if problem.is_given() {
        let result = {
            let status = Status::new();
            conditions(&problem.load(&status)?.subject, request, &mut |progress| {
                status.observe(progress)
            })
            .map_err(|error| explain(error, &problem))?
        };
        print(json, &result, &result)?;
    } else {
        let result = lemma(request)?;
        print(json, &result, result)?;
    }
    Ok(ExitCode::SUCCESS)
}
