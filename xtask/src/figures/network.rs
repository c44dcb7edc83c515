//! Figure 7: a real network, trained full batch with each predefined schedule.

mod model;

use std::ops::ControlFlow;

use anyhow::Result;
use sr_algos::{Prober, descend};
use sr_poly::{Jacobi, Rates, Schedule, Update};
use sr_report::plot::{Axis, Chart, Series, Style};

use self::model::{Batch, Network};
use super::methods::predefined;
use super::{Figure, Mnist, Sizes, slopes};

/// The exponent `a` of the Jacobi schedules.
const A: f64 = 0.5;

pub fn figure(mnist: &Mnist, sizes: Sizes) -> Result<Figure> {
    let (rows, steps) = (sizes.rows.unwrap_or(60_000), sizes.steps.unwrap_or(255));
    let [train, test] =
        mnist.scaled(rows)?.map(|digits| Batch::<f32>::new(&digits.images, &digits.labels));
    let network = Network { inputs: train.inputs(), width: sizes.width.unwrap_or(1000) };
    // The mean loss has the curvature of the infinitely wide network's kernel, over its rows.
    let kernel = mnist.kernel_problem(rows.min(5000))?;
    let top = Prober::new(&kernel, 0)?.lambda_max()? / kernel.target().len() as f64;

    let decreasing = Schedule::decreasing_descent_rates(Jacobi::new(A, 0.0)?, 1.0, top, steps + 1)?;
    let decreasing = Schedule::from_rates(
        Update::HeavyBall,
        decreasing.into_iter().map(|alpha| Rates { alpha, beta: 0.0 }).collect(),
    )?;
    let schedules = predefined(A, top)?.into_iter().map(|(label, _, schedule)| (label, schedule));
    let mut losses = Chart::new(
        "7-loss",
        "A ReLU network on MNIST",
        Axis::log("step"),
        Axis::log("training loss").within(0.0, 20.0),
    );
    let mut accuracies = Chart::new(
        "7-accuracy",
        "Its accuracy on the test images",
        Axis::log("step"),
        Axis::linear("test accuracy").within(0.5, 1.0),
    );
    let mut findings = Vec::new();
    for (pen, (label, schedule)) in
        schedules.chain([("sched. GD, paper's order", decreasing)]).enumerate()
    {
        let (mut curve, mut scores) = (Vec::new(), Vec::new());
        descend(&schedule, &mut network.initial(0), steps as u64 + 1, |weights, gradient| {
            let step = curve.len();
            curve.push(network.loss(weights, &train, gradient));
            if (step + 1) % (1 + step / 16).next_power_of_two() == 0 {
                scores.push((step as f64, network.accuracy(weights, &test)));
            }
            if curve[step] < 1e6 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let (last, (fit, window)) = (curve.len() - 1, slopes::of_losses(&curve, steps as f64));
        findings.push(if last < steps {
            format!("| {label} | diverged at step {last} |")
        } else {
            let accuracy = 100.0 * scores[scores.len() - 1].1;
            format!(
                "| {label} | {:.2} on {} to {} | {:.4} | {accuracy:.1}% |",
                -fit.exponent, window[0], window[1], curve[last]
            )
        });
        losses.series.push(Series::by_step(label, &curve).drawn(Style::Line, pen));
        accuracies.series.push(Series::new(label, scores).drawn(Style::Line, pen));
    }
    Ok(Figure { charts: vec![losses, accuracies], findings })
}
