//! Every predefined method.
//!
//! The matrix is applied to the step, not to the iterate, and the misfit is updated. A product with
//! the iterate would be rounded in proportion to it, and momentum amplifies that error: on an
//! ill-conditioned problem, by enough to keep the residual above 1e-6.

use sr_operator::vector::fused;
use sr_poly::{Gains, Schedule, Update};

use super::{Obstacle, State, Stepper, Vectors};

pub(in crate::solve) struct Scheduled<'a> {
    gains: Box<dyn Iterator<Item = Gains> + 'a>,
    velocity: Vec<f64>,
    /// For Nesterov's rule, the last step's descent.
    previous: Option<Vec<f64>>,
}

impl<'a> Scheduled<'a> {
    pub fn new(schedule: &'a Schedule, len: usize) -> Self {
        let previous = (schedule.update() == Update::Nesterov).then(|| vec![0.0; len]);
        Self { gains: Box::new(schedule.gains()), velocity: vec![0.0; len], previous }
    }
}

impl Stepper for Scheduled<'_> {
    fn propose(&mut self, state: &mut State, v: &mut Vectors) {
        // The recurrence's misfit falls without end, so stop stepping before it turns subnormal and slow.
        let gains = self.gains.next().filter(|_| state.descent_square >= 1e-200);
        let Gains { ahead, keep, push, carry, direct } = gains.unwrap_or_default();
        let ((input, descent), x) = (v.input_and_search(), &mut state.iterate[..]);
        match &mut self.previous {
            None => fused([x, &mut self.velocity, input], [descent], |[x, v, _], [g]| {
                let v = keep * v + push * g;
                let step = carry * v + direct * g;
                ([x + step, v, step], [])
            }),
            // The gradient is linear, so the last two give the one at the point ahead. The one
            // product then yields the loss at the iterate too.
            Some(previous) => fused(
                [x, &mut self.velocity, input, previous],
                [descent],
                |[x, step, _, before], [g]| {
                    let step = keep * step + push * (g + ahead * (g - before));
                    ([x + step, step, step, g], [])
                },
            ),
        };
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let [square, drop] = if state.form.loss_is_objective() {
            fused([v.misfit], [v.image, v.input], |[r], [q, step]| {
                ([r - q], [(r - q) * (r - q), step * (r - 0.5 * q)])
            })
        } else {
            [v.advance(1.0), 0.0]
        };
        state.moved(square, drop);
        Ok(())
    }
}
