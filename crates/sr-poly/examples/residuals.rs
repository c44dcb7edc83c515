//! Compares how much of the error two methods leave at each eigenvalue.

use sr_poly::{Error, Schedule};

fn main() -> Result<(), Error> {
    let (low, high, steps) = (0.01, 1.0, 30);
    let descent = Schedule::gradient_descent(1.0 / high)?;
    let chebyshev = Schedule::chebyshev(low, high)?;

    println!("The share of the error that is left after {steps} steps");
    println!("eigenvalue  gradient descent  Chebyshev");
    for lambda in [low, 0.03, 0.1, 0.3, high] {
        let [slow, fast] = [&descent, &chebyshev].map(|s| s.residual(steps).value(lambda).abs());
        println!("{lambda:10}  {slow:16.2e}  {fast:9.2e}");
    }

    println!("\nChebyshev's first steps");
    for rates in chebyshev.rates().take(3) {
        println!("learning rate {:.4}, momentum {:.4}", rates.alpha, rates.beta);
    }
    Ok(())
}
