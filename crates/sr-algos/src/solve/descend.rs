//! Predefined schedules on any smooth objective.

use std::ops::ControlFlow;

use sr_operator::vector::{fused, largest};
use sr_poly::{Gains, Schedule};

use crate::Stop;

/// Runs up to `steps` steps of `schedule` from `x`, in place, and returns why it ended and the steps
/// taken.
///
/// `gradient(point, out)` is called once a step, and can stop the run before that step. Under
/// Nesterov's rule, `point` lies ahead of the iterate. If a gradient is not finite, the run ends as
/// diverged and `x` keeps its last value.
///
/// ```
/// use std::ops::ControlFlow;
///
/// // Minimise cosh(x − 1), whose curvature is below 2 on the way.
/// let schedule = sr_poly::Schedule::chebyshev(0.5, 2.0)?;
/// let mut x = [0.0];
/// sr_algos::descend(&schedule, &mut x, 40, |x, out| {
///     out[0] = (x[0] - 1.0_f64).sinh();
///     ControlFlow::Continue(())
/// });
/// assert!((x[0] - 1.0).abs() < 1e-12);
/// # Ok::<(), sr_poly::Error>(())
/// ```
pub fn descend(
    schedule: &Schedule,
    x: &mut [f64],
    steps: u64,
    mut gradient: impl FnMut(&[f64], &mut [f64]) -> ControlFlow<()>,
) -> (Stop, u64) {
    let [mut velocity, mut point, mut slope] = std::array::from_fn(|_| vec![0.0; x.len()]);
    for (step, Gains { ahead, keep, push, carry, direct }) in (0..steps).zip(schedule.gains()) {
        fused([&mut point], [x, &velocity], |_, [x, v]| ([x + ahead * v], []));
        if gradient(&point, &mut slope).is_break() {
            return (Stop::Interrupted, step);
        } else if !largest(&slope).is_finite() {
            return (Stop::Diverged, step);
        }
        fused([x, &mut velocity], [&slope], |[x, v], [g]| {
            let v = keep * v - push * g;
            ([x + (carry * v - direct * g), v], [])
        });
    }
    (Stop::StepLimit, steps)
}
