//! Table 2: how each quantity scales, measured by rescaling a real problem.

use anyhow::{Result, ensure};
use sr_algos::{Prober, Problem, Settings, solve};
use sr_measure::{Discrete, Goal, Rescaling};
use sr_operator::Diagonal;
use sr_operator::vector::norm;
use sr_poly::{Jacobi, Schedule};

use super::table::Table;

const CAPTION: &str = "\
The power of c by which each quantity changes when J or the target f is multiplied by c. The problem is
least squares with ζ = 0.75 and ν = 1.5, in 3,000 unknowns, and c = 7. It is probed, fitted, and run for 50
steps of the Jacobi schedule with a = ζ.";

const ZETA: f64 = 0.75;
const FACTOR: f64 = 7.0;

/// The quantities of [`Rescaling::table`], in its order.
fn measure(matrix: f64, target: f64) -> Result<[f64; 11]> {
    let atoms = Discrete::diagonal_problem(ZETA, 1.5, 3000)?;
    let (entries, values): (Vec<f64>, Vec<f64>) =
        atoms.atoms().map(|(x, mass)| (matrix * x.sqrt(), target * mass.sqrt())).unzip();
    let (j, f) = (norm(&entries), norm(&values));
    let problem = Problem::design(Diagonal::new(entries)?, values)?;
    let survey = Prober::new(&problem, 0)?.survey(100)?;
    let (fit, top) = (survey.fit(), survey.lambda_max());
    let (expansion, decay) = (fit.target?, fit.decay?);
    let schedule = Schedule::jacobi(Jacobi::new(expansion.zeta, 0.0)?, 1.0, top)?;
    let rates = schedule.rates().nth(49).unwrap_or_default();
    let run = solve(
        &problem,
        &schedule.into(),
        Settings { goal: Goal::Residual(0.0), steps: 50, history: false },
    )?;
    Ok([
        j,
        f,
        top,
        decay.lambda,
        norm(&run.solution),
        run.last.loss,
        rates.alpha,
        rates.beta,
        expansion.zeta,
        decay.nu,
        expansion.q,
    ])
}

pub fn table() -> Result<Table> {
    let (base, scaled) = (measure(1.0, 1.0)?, [measure(FACTOR, 1.0)?, measure(1.0, FACTOR)?]);
    let mut rows = vec![
        ["Quantity", "J → cJ, theory", "Measured", "f → cf, theory", "Measured"]
            .map(String::from)
            .to_vec(),
    ];
    for (i, Rescaling { quantity, matrix, target }) in
        Rescaling::table(ZETA).into_iter().enumerate()
    {
        let mut row = vec![quantity.to_owned()];
        for (theory, scaled) in [matrix, target].into_iter().zip(&scaled) {
            // Adding 0 turns −0 into 0.
            let power = (100.0 * (scaled[i] / base[i]).log(FACTOR)).round() / 100.0 + 0.0;
            ensure!(
                (power - theory).abs() < 0.015,
                "{quantity} scales with the power {power}, not {theory}"
            );
            row.extend([theory.to_string(), format!("{power:.2}")]);
        }
        rows.push(row);
    }
    Ok(Table { name: "rescaling", title: "Table 2: rescaling", caption: CAPTION, rows })
}
