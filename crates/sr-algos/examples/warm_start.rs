//! Solves a system roughly, and then goes on from that answer.

use sr_algos::measure::Goal;
use sr_algos::operator::Diagonal;
use sr_algos::{Error, Job, Method, Problem, Settings, solve};

fn main() -> Result<(), Error> {
    let matrix = Diagonal::new((1..=1000).map(f64::from).collect())?;
    let problem = Problem::hessian(matrix, vec![1.0; 1000])?;

    let loose = Settings { goal: Goal::Residual(1e-3), ..Settings::default() };
    let rough = solve(&problem, &Method::Cg, loose)?;
    let job = Job::from(&Method::Cg).starting_at(&rough.solution);
    let fine = job.run(&problem, Settings::default())?;
    println!("{} steps to 1e-3, and {} more to 1e-6", rough.steps, fine.steps);
    Ok(())
}
