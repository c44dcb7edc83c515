//! `sr bound`.

use std::process::ExitCode;

use anyhow::Result;
use sr_analysis::{BoundRequest, Catalogue, Spec, bound};

use crate::options::{METHODS, whole};
use crate::output::print;

pub const EXAMPLES: &str = "\
Examples:
  sr bound
  sr bound 4.1 --zeta 0.5 --method hb:beta=0.9 --at 10,100
  sr bound cg --zeta 1 --loss 1e-9
  sr bound marchenko-pastur --method marchenko-pastur:mean=0.3";

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A number such as 4.4, or a name. Without one, all are listed
    theorem: Option<String>,
    /// The target's mass up to x is at most Q x^zeta
    #[arg(long, value_name = "Z", requires = "theorem")]
    zeta: Option<f64>,
    /// That constant Q [default: 1]
    #[arg(long)]
    q: Option<f64>,
    /// The k-th eigenvalue is at most Lambda k^-nu
    #[arg(long, value_name = "V")]
    nu: Option<f64>,
    /// That constant Lambda [default: lambda_max]
    #[arg(long, value_name = "L")]
    lambda: Option<f64>,
    /// The largest eigenvalue [default: 1]
    #[arg(long, value_name = "X")]
    lambda_max: Option<f64>,
    /// The smallest eigenvalue above 0, for (86), (102) and uniform
    #[arg(long, value_name = "X")]
    lambda_min: Option<f64>,
    /// The norm of the solution, for (1) and (2) [default: that of the power law]
    #[arg(long, value_name = "W")]
    solution_norm: Option<f64>,
    /// The method [default: the theorem's own; for jacobi, a=zeta,b=0,r=1]
    #[arg(long, value_name = "SPEC", long_help = METHODS)]
    method: Option<Spec>,
    /// The steps to evaluate at [default: 1,10,100,1000]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = whole::<u64>)]
    at: Vec<u64>,
    /// Find the steps that reach this loss, or this expected error
    #[arg(long, value_name = "L")]
    loss: Option<f64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Some(theorem) = args.theorem else {
        print(args.json, &Catalogue::default(), Catalogue::default())?;
        return Ok(ExitCode::SUCCESS);
    };
    let result = bound(&BoundRequest {
        theorem,
        zeta: args.zeta,
        q: args.q,
        nu: args.nu,
        lambda: args.lambda,
        lambda_max: args.lambda_max,
        lambda_min: args.lambda_min,
        solution_norm: args.solution_norm,
        method: args.method,
        steps: args.at,
        loss: args.loss,
    })?;
    print(args.json, &result, &result)?;
    Ok(ExitCode::SUCCESS)
}
