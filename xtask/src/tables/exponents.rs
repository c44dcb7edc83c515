//! Table 1: each method's exponent, in theory and in a real run.

use anyhow::{Result, ensure};
use sr_algos::Method;
use sr_bounds::{Regime, last_power_law_step};
use sr_measure::{Discrete, PowerLaw};
use sr_poly::{Jacobi, Rates, Schedule, Update};

use super::table::Table;
use crate::runs::{diagonal, losses};

const CAPTION: &str = "\
The exponent ξ in a loss of order n^−ξ. Each run is on the measure of Theorem 4.3, with the tail's mass
in its last atom. It has up to a million atoms: as many as keep the threshold T of equation (102) below
20,000 steps. The row \"CG, no decay\" is on a Gauss rule of the exact power law. Heavy ball has β = 0.9,
and the schedules have a = ζ, b = 0 and r = 1.

One rule gives every window: the last two steps n = 2^k − 1 that are at most T/8, where scheduled GD ends
its blocks. The fitted exponent is the slope of ln L against ln(n + 1) between them.";

const EXPONENTS: [(f64, f64); 4] = [(0.25, 1.5), (0.5, 2.0), (1.0, 1.5), (2.0, 2.0)];
const MAX_ATOMS: usize = 1_000_000;
const MAX_THRESHOLD: f64 = 20_000.0;

pub fn table() -> Result<Table> {
    let mut rows = vec![
        ["Method", "Exponent", "ζ", "ν", "Steps", "Theory", "Fitted", "Ratio"]
            .map(String::from)
            .to_vec(),
    ];
    for (zeta, nu) in EXPONENTS {
        let (law, family) = (PowerLaw::new(zeta, 1.0, 1.0)?, Jacobi::new(zeta, 0.0)?);
        let constant = |alpha, beta| Regime::Constant(Rates { alpha, beta });
        let cells = [
            (
                "GD, constant",
                "ζ",
                zeta,
                Schedule::gradient_descent(1.0)?.into(),
                constant(1.0, 0.0),
            ),
            (
                "HB, constant",
                "ζ",
                zeta,
                Schedule::constant(Update::HeavyBall, 1.0, 0.9)?.into(),
                constant(1.0, 0.9),
            ),
            (
                "GD, scheduled",
                "2ζ",
                2.0 * zeta,
                Schedule::scheduled_descent(family, 1.0, 1.0)?.into(),
                Regime::Accelerated,
            ),
            (
                "HB, Jacobi",
                "2ζ",
                2.0 * zeta,
                Schedule::jacobi(family, 1.0, 1.0)?.into(),
                Regime::Accelerated,
            ),
            ("SD", "ζ", zeta, Method::SteepestDescent, constant(2.0, 0.0)),
            ("CG, no decay", "2ζ", 2.0 * zeta, Method::Cg, Regime::Accelerated),
            ("Stable CG", "(2 + ν)ζ", (2.0 + nu) * zeta, Method::StableCg, Regime::Conjugate(nu)),
        ];
        for (name, formula, theory, method, regime) in cells {
            let threshold = |lowest: f64| last_power_law_step(law, lowest, regime);
            let mut size = MAX_ATOMS;
            while threshold((size as f64).powf(-nu))? > MAX_THRESHOLD {
                size = size * 9 / 10;
            }
            let measure = if method == Method::Cg {
                law.quadrature(8000)?
            } else {
                Discrete::staircase(zeta, nu, size)?
            };
            let last =
                (1 << ((0.125 * threshold(measure.eigenvalues()[0])?) as u64 + 1).ilog2()) - 1;
            let (first, curve) = (last / 2, losses(&diagonal(&measure)?, &method, last)?);
            let fitted = (curve[first as usize] / curve[last as usize]).ln()
                / ((last + 1) as f64 / (first + 1) as f64).ln();
            let tolerance = if method == Method::StableCg { 0.1 } else { 0.05 };
            ensure!(
                (fitted / theory - 1.0).abs() <= tolerance,
                "{name} at zeta = {zeta}, nu = {nu} has the exponent {fitted}, not {theory}"
            );
            let figures = [theory, fitted, fitted / theory].map(|figure| format!("{figure:.2}"));
            rows.push(
                [
                    name.into(),
                    formula.into(),
                    zeta.to_string(),
                    nu.to_string(),
                    format!("{first} to {last}"),
                ]
                .into_iter()
                .chain(figures)
                .collect(),
            );
        }
    }
    Ok(Table { name: "exponents", title: "Table 1: rates of convergence", caption: CAPTION, rows })
}
