//! Scheduled gradient descent in the paper's order.

use sr_bounds::worst_case_loss;
use sr_measure::{Discrete, PowerLaw};
use sr_poly::{Jacobi, Schedule};

#[test]
fn it_meets_the_leja_order_at_block_ends_and_obeys_theorem_4_9_at_every_step() {
    let (family, measure) =
        (Jacobi::new(1.0, 0.0).unwrap(), Discrete::staircase(1.0, 1.5, 700).unwrap());
    let curve = measure.decreasing_descent_curve(family, 1.0, 1.0, 4095).unwrap();
    let leja = measure.loss_curve(&Schedule::scheduled_descent(family, 1.0, 1.0).unwrap(), 4095);
    let jacobi = Schedule::jacobi(family, 1.0, 1.0).unwrap();
    let worst = worst_case_loss(PowerLaw::new(1.0, 1.0, 1.0).unwrap(), &jacobi).upper.unwrap();
    for block in 0..12 {
        let end = (2 << block) - 1;
        assert!((curve[end] / leja[end] - 1.0).abs() < 1e-8, "step {end}");
        let bound = worst.at(1 << block).unwrap().0;
        assert!(curve[end..].iter().all(|&loss| loss <= bound), "after step {end}");
    }
}
