//! Bounds heavy ball's loss on every problem under a power law, and compares it with CG's on the law.

use sr_bounds::measure::PowerLaw;
use sr_bounds::poly::{Schedule, Update};
use sr_bounds::{conjugate_gradients, worst_case_loss};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The target's mass on the eigenvalues up to λ is at most Qλ^ζ.
    let (zeta, q, lambda_max) = (0.5, 1.0, 1.0);
    let law = PowerLaw::new(zeta, q, lambda_max)?;
    let heavy_ball = Schedule::constant(Update::HeavyBall, 1.0 / lambda_max, 0.9)?;

    let worst = worst_case_loss(law, &heavy_ball).upper.ok_or("there is no upper bound")?;
    let best = conjugate_gradients(law).exact.ok_or("there is no exact loss")?;
    println!("step  heavy ball, at worst  CG, on the law");
    for step in [10, 100, 1000] {
        if let (Some(worst), Some(best)) = (worst.at(step), best.at(step)) {
            println!("{step:4}  {:20.3e}  {:14.3e}", worst.0, best.0);
        }
    }
    if let Some(steps) = worst.steps_for(1e-3) {
        println!("Heavy ball's loss is at most 1e-3 at step {steps}.");
    }
    Ok(())
}
