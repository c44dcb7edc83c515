//! From your own operator to its spectral measure, a bound on a method's loss, and a real run.

use sr_analysis::algos::{Prober, Problem};
use sr_analysis::bounds::best_bounds;
use sr_analysis::measure::Goal;
use sr_analysis::operator::{ApplyError, Operator};
use sr_analysis::poly::Schedule;
use sr_analysis::{SolveRequest, Subject};

/// The second difference on a line with fixed ends.
struct Line(usize);

impl Operator for Line {
    fn shape(&self) -> (usize, usize) {
        (self.0, self.0)
    }

    // A call may bring several vectors, laid end to end.
    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        for (x, y) in x.chunks(self.0).zip(y.chunks_mut(self.0)) {
            for (i, y) in y.iter_mut().enumerate() {
                let left = if i > 0 { x[i - 1] } else { 0.0 };
                *y = 2.0 * x[i] - left - x.get(i + 1).unwrap_or(&0.0);
            }
        }
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target = (0..500).map(|i| f64::from(i * i % 17) - 8.0).collect();
    let problem = Problem::gram(Line(500), target)?;

    // The measure says how much of the target lies at each eigenvalue.
    let survey = Prober::new(&problem, 0)?.survey(120)?;
    let (measure, lambda_max) = (survey.removable()?, survey.lambda_max());
    let descent = Schedule::gradient_descent(0.25)?;
    let bounds = best_bounds(&measure, &descent, 100, lambda_max).ok_or("no bound")?;
    println!("after 100 steps of gradient descent, the loss is");
    println!("  at most {:.4} by the theory", bounds.target_expansion.upper.0);
    println!("  {:.4} by the measure", measure.loss(&descent, 100));

    let subject = Subject::new(problem);
    let run = subject.solve(&SolveRequest {
        method: Some("gd:lr=0.25".parse()?),
        goal: Some(Goal::Residual(0.0)),
        steps: Some(100),
        ..SolveRequest::default()
    })?;
    println!("  {:.4} in a real run", run.last.loss);

    println!("\n{}", subject.solve(&SolveRequest::default())?);
    Ok(())
}
