//! Counts the steps that two methods need on a known spectrum, without running either.

use sr_measure::poly::Schedule;
use sr_measure::{Aim, Discrete, Error};

fn main() -> Result<(), Error> {
    // Each atom is an eigenvalue, and the target's squared component along its eigenvector.
    let atoms = (1..=500).map(f64::from).map(|k| (k.powf(-1.5), k.powf(-2.5)));
    let measure = Discrete::new(atoms)?;
    let (lambda_max, goal) = (1.0, 1e-4);

    let methods = [
        ("gradient descent", Schedule::gradient_descent(1.0 / lambda_max)?),
        ("a tuned schedule", measure.tuned_schedule(Aim::Share(goal), lambda_max)?),
    ];
    for (name, schedule) in methods {
        println!("After 100 steps of {name}, the loss is {:.2e}.", measure.loss(&schedule, 100));
        match measure.steps_to(&schedule, goal, 1_000_000) {
            Some(steps) => println!("It reaches {goal:e} of the initial loss in {steps} steps."),
            None => println!("A million steps do not reach {goal:e} of the initial loss."),
        }
    }
    Ok(())
}
