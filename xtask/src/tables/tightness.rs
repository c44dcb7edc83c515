//! How close each theorem comes to a real run on its example problem.

use anyhow::{Context, Result, ensure};
use sr_algos::{Method, Problem};
use sr_bounds::{self as bounds, Bidiagonal, JacobiRates, Prediction, WorstCase};
use sr_measure::{Discrete, EigenvalueDecay, PowerLaw, Source};
use sr_operator::Sparse;
use sr_poly::{Jacobi, Schedule, Update};

use super::table::Table;
use crate::runs::{diagonal, losses};

const CAPTION: &str = "\
Each statement beside a real run, with ζ = 0.75, ν = 1.5 and Q = Λ = λ_max = 1. Heavy ball has α = 1 and
β = 0.9; Jacobi schedules have a = ζ, b = 0 and r = 1. The ratio is the statement over the run: at least 1
for an upper bound, at most 1 for a lower bound, and near 1 for an asymptote.";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Exact,
    Upper,
    Lower,
    Asymptote,
}

struct Rows(Vec<Vec<String>>);

impl Rows {
    fn add(
        &mut self,
        labels: [&str; 3],
        kind: Kind,
        prediction: Prediction,
        (problem, method): (&Problem, Method),
        step: u64,
    ) -> Result<()> {
        let (name, value) = match kind {
            Kind::Exact => ("exact", prediction.exact.and_then(|curve| Some(curve.at(step)?.0))),
            Kind::Upper => {
                ("upper bound", prediction.upper.and_then(|curve| Some(curve.at(step)?.0)))
            }
            Kind::Lower => {
                ("lower bound", prediction.lower.and_then(|curve| Some(curve.at(step)?.0)))
            }
            Kind::Asymptote => {
                ("asymptote", prediction.asymptote.and_then(|curve| Some(curve.at(step)?.0)))
            }
        };
        let (value, run) = (
            value.with_context(|| format!("{} gives no {name}", labels[0]))?,
            losses(problem, &method, step)?[step as usize],
        );
        let broken = (value < run * (1.0 - 1e-8) && matches!(kind, Kind::Exact | Kind::Upper))
            || (value > run * (1.0 + 1e-8) && matches!(kind, Kind::Exact | Kind::Lower));
        ensure!(!broken, "the {name} of {} is {value:e}, but a run gives {run:e}", labels[0]);
        let figures = [
            name.into(),
            step.to_string(),
            format!("{value:.3e}"),
            format!("{run:.3e}"),
            format!("{:.2}", value / run),
        ];
        self.0.push(labels.map(String::from).into_iter().chain(figures).collect());
        Ok(())
    }
}

pub fn table() -> Result<Table> {
    use Kind::{Asymptote, Exact, Lower, Upper};
    let (zeta, nu) = (0.75, 1.5);
    let (law, rates) =
        (PowerLaw::new(zeta, 1.0, 1.0)?, JacobiRates { family: Jacobi::new(zeta, 0.0)?, r: 1.0 });
    let (gd, hb, jacobi) = (
        Schedule::gradient_descent(1.0)?,
        Schedule::constant(Update::HeavyBall, 1.0, 0.9)?,
        rates.schedule(law)?,
    );
    let run = |schedule: &Schedule| Method::from(schedule.clone());
    let envelope = |lambda| law.cumulative(lambda);
    let flattened =
        |schedule, step| WorstCase::new(schedule, step, 1.0).context("the step is too large");
    let worst = |schedule, step| {
        diagonal(&flattened(schedule, step)?.measure(envelope).to_discrete(envelope, 500)?)
    };
    let (exact, (staircase_bounds, staircase)) =
        (diagonal(&law.quadrature(2001)?)?, bounds::discrete_power_law(law, nu, &gd, 20_000)?);
    let staircase = diagonal(&staircase)?;
    // Under a source condition the worst measure is one atom.
    let atom = |zeta: f64, step| {
        let lambda = flattened(&gd, step)?.weighted_peak(zeta).1;
        diagonal(&Discrete::new([(lambda, lambda.powf(zeta))])?)
    };
    // Under equation (2)'s condition, CG does worst on the extrema of its bound's own polynomial.
    let extrema = Discrete::new((0..=30).map(|k| {
        let lambda = ((f64::from(k) + 0.5) * std::f64::consts::PI / 61.0).sin().powi(2);
        (lambda, if k == 30 { 0.5 } else { 1.0 })
    }))?;
    let (entries, target) = Bidiagonal::new(law, nu)?.problem(100);
    let bidiagonal = Problem::design(Sparse::new(101, 100, entries)?, target)?;
    let stage = diagonal(
        &bounds::stage_problem(law, nu, &jacobi, 30, 0.1)?.context("the stage is too large")?,
    )?;
    let gap = diagonal(&Discrete::new([(0.01, 1.0), (1.0, 0.01)])?)?;

    let mut rows = Rows(vec![
        ["Result", "Method", "Problem", "Kind", "Step", "Statement", "Run", "Ratio"]
            .map(String::from)
            .to_vec(),
    ]);
    rows.add(
        ["(1)", "GD", "worst atom"],
        Upper,
        bounds::classical_descent(1.0, 1.0, 1.0)?,
        (&atom(1.0, 100)?, run(&gd)),
        100,
    )?;
    let square = sr_measure::Measure::source_constant(&extrema, 1.0);
    rows.add(
        ["(2)", "CG", "Chebyshev extrema"],
        Upper,
        bounds::classical_conjugate(square, 1.0)?,
        (&diagonal(&extrema)?, Method::StableCg),
        30,
    )?;
    rows.add(
        ["4.1", "HB", "worst measure"],
        Upper,
        bounds::worst_case_loss(law, &hb),
        (&worst(&hb, 30)?, run(&hb)),
        30,
    )?;
    rows.add(
        ["4.2", "HB", "power law"],
        Asymptote,
        bounds::constant_rates(law, &hb)?,
        (&exact, run(&hb)),
        2000,
    )?;
    rows.add(
        ["4.3", "GD", "staircase"],
        Asymptote,
        staircase_bounds,
        (&staircase, run(&gd)),
        2000,
    )?;
    rows.add(
        ["4.4", "CG", "power law"],
        Exact,
        bounds::conjugate_gradients(law),
        (&exact, Method::Cg),
        100,
    )?;
    rows.add(
        ["4.5", "Jacobi", "power law"],
        Asymptote,
        rates.on_power_law(law)?,
        (&exact, run(&jacobi)),
        1000,
    )?;
    rows.add(
        ["4.6 and 4.7", "Jacobi", "worst measure"],
        Upper,
        rates.flattened(law)?,
        (&worst(&jacobi, 100)?, run(&jacobi)),
        100,
    )?;
    rows.add(
        ["4.8", "Jacobi", "worst measure"],
        Asymptote,
        rates.heavy_ball(law)?,
        (&worst(&jacobi, 100)?, run(&jacobi)),
        100,
    )?;
    let blocks = Schedule::scheduled_descent(rates.family, 1.0, 1.0)?;
    rows.add(
        ["4.9", "Scheduled GD", "worst measure"],
        Upper,
        rates.scheduled_descent(law)?,
        (&worst(&blocks, 127)?, run(&blocks)),
        127,
    )?;
    let with_decay =
        bounds::conjugate_gradients_with_decay(law, EigenvalueDecay::new(nu, 1.0)?, rates)?;
    rows.add(
        ["4.10", "Stable CG", "staircase"],
        Upper,
        with_decay,
        (&staircase, Method::StableCg),
        30,
    )?;
    rows.add(
        ["4.11", "Jacobi", "one stage"],
        Lower,
        bounds::predefined_lower_bound(law, nu, &jacobi, 0.1)?,
        (&stage, run(&jacobi)),
        30,
    )?;
    rows.add(
        ["4.12", "Stable CG", "bidiagonal"],
        Exact,
        Bidiagonal::new(law, nu)?.conjugate_gradients(),
        (&bidiagonal, Method::StableCg),
        100,
    )?;
    rows.add(
        ["(86)", "SD", "two atoms"],
        Upper,
        bounds::steepest_descent_linear(0.505, 0.01, 1.0)?,
        (&gap, Method::SteepestDescent),
        100,
    )?;
    rows.add(
        ["4.16", "SD", "power law"],
        Asymptote,
        bounds::steepest_descent(law)?,
        (&exact, Method::SteepestDescent),
        2000,
    )?;
    rows.add(
        ["(93)", "GD", "worst atom"],
        Upper,
        bounds::source_condition(Source::new(zeta, 1.0)?, &gd, 1.0)?,
        (&atom(zeta, 100)?, run(&gd)),
        100,
    )?;
    rows.add(
        ["(96)", "GD", "power law"],
        Upper,
        bounds::best_bound_on_power_law(law, &gd, |both| both.target_expansion),
        (&exact, run(&gd)),
        2000,
    )?;
    rows.add(
        ["(97) and 5.1", "GD", "power law"],
        Upper,
        bounds::comparison(law, 1.0)?,
        (&exact, run(&gd)),
        2000,
    )?;
    Ok(Table {
        name: "tightness",
        title: "Tightness of each theorem",
        caption: CAPTION,
        rows: rows.0,
    })
}
