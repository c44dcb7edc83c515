//! The exponent of mini-batch SGD, in theory and in the expected loss.

use anyhow::{Result, ensure};
use sr_algos::{Batch, NoiseModel, Sampling};
use sr_measure::Discrete;
use sr_poly::{Schedule, Update};

use super::table::Table;

const CAPTION: &str = "\
The exponent ξ in an expected loss of order n^−ξ, which in theory is min(ζ, 2 − 1/ν). Each problem is the
measure of Theorem 4.3 with a million atoms, under Gaussian batches of 4 and half of the largest stable rate.
The fitted exponent is the slope of ln L against ln n from step 50,000 to step 100,000 of the forecast.";

const EXPONENTS: [(f64, f64); 6] =
    [(0.25, 1.5), (0.5, 2.0), (1.0, 2.0), (2.0, 1.5), (2.0, 2.0), (3.0, 3.0)];
const BATCH: Batch = Batch { size: 4, sampling: Sampling::Independent };
const STEPS: usize = 50_000;

pub fn table() -> Result<Table> {
    let mut rows =
        vec![["ζ", "ν", "Slower part", "Theory", "Fitted", "Ratio"].map(String::from).to_vec()];
    for (zeta, nu) in EXPONENTS {
        let theory = sr_bounds::stochastic_descent(zeta, nu)?.constants[0].1;
        let model = NoiseModel::gaussian(&Discrete::staircase(zeta, nu, 1_000_000)?, 0.0)?;
        let schedule = Schedule::gradient_descent(
            0.5 * model.largest_stable_rate(Update::HeavyBall, 0.0, BATCH),
        )?;
        let losses: Vec<f64> =
            model.walk(&schedule, BATCH).take(2 * STEPS).map(|expected| expected.loss()).collect();
        let fitted = (losses[STEPS - 1] / losses[2 * STEPS - 1]).log2();
        ensure!(
            (fitted / theory - 1.0).abs() < 0.05,
            "at ζ = {zeta} and ν = {nu}, SGD's exponent is {fitted}, not {theory}"
        );
        let part = if theory < zeta { "noise" } else { "signal" };
        let numbers = [theory, fitted, fitted / theory].map(|value| format!("{value:.2}"));
        rows.push(
            [zeta.to_string(), nu.to_string(), part.into()].into_iter().chain(numbers).collect(),
        );
    }
    Ok(Table { name: "stochastic", title: "Mini-batch SGD", caption: CAPTION, rows })
}
