//! Every predefined method.

use sr_operator::vector::fused;
use sr_poly::{Rates, Schedule, Update};

use super::stepper::{Obstacle, State, Stepper, Vectors};

pub(super) struct Scheduled<'a> {
    rates: Box<dyn Iterator<Item = Rates> + 'a>,
    velocity: Vec<f64>,
    /// For Nesterov's rule, the last step's descent.
    previous: Option<Vec<f64>>,
}

impl<'a> Scheduled<'a> {
    pub fn new(schedule: &'a Schedule, len: usize) -> Self {
        let previous = (schedule.update() == Update::Nesterov).then(|| vec![0.0; len]);
        Self { rates: Box::new(schedule.rates()), velocity: vec![0.0; len], previous }
    }
}

impl Stepper for Scheduled<'_> {
    fn propose(&mut self, state: &mut State, v: &mut Vectors) {
        let Rates { alpha, beta } = self.rates.next().unwrap_or_default();
        let ((input, descent), x) = (v.input_and_descent(), &mut state.iterate[..]);
        match &mut self.previous {
            None => fused([x, &mut self.velocity, input], [descent], |[x, step, _], [g]| {
                let step = beta * step + alpha * g;
                ([x + step, step, x + step], [])
            }),
            // The gradient is linear, so the last two give the one at the point ahead. The one
            // product then yields the loss at the iterate too.
            Some(previous) => fused(
                [x, &mut self.velocity, input, previous],
                [descent],
                |[x, step, _, before], [g]| {
                    let step = beta * step + alpha * (g + beta * (g - before));
                    ([x + step, step, x + step, g], [])
                },
            ),
        };
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        state.evaluate(v);
        Ok(())
    }

    fn drifts(&self) -> bool {
        false
    }
}
