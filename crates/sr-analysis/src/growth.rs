//! Notices a run that has begun to fit noise: its solution grows while its misfit stalls.

use sr_algos::Step;
use sr_measure::Form;

use crate::text::{count, number};

/// The solution must grow by this factor…
const GROWTH: f64 = 1.4;
/// …while the misfit falls by less than this one…
const STALL: f64 = 1.3;
/// …as the step grows by this one…
const SPAN: u64 = 4;
/// …from at most this share of the target's norm.
const FITTED: f64 = 0.3;

#[derive(Clone, Copy)]
struct Mark {
    step: u64,
    /// The least so far, as a share of the target's norm.
    misfit: f64,
    norm: f64,
}

/// One run's marks, at steps a quarter apart.
#[derive(Clone, Default)]
pub(crate) struct Growth {
    initial_loss: f64,
    marks: Vec<Mark>,
}

impl Growth {
    pub fn note(&mut self, step: &Step, form: Form) {
        let last = self.marks.last();
        if last.is_some_and(|last| step.step <= last.step + last.step / 4) {
            return;
        } else if last.is_none() {
            self.initial_loss = step.record.loss;
        }
        let misfit = if form == Form::Hessian {
            step.record.residual
        } else {
            (step.record.loss / self.initial_loss).sqrt()
        };
        self.marks.push(Mark {
            step: step.step,
            misfit: misfit.min(last.map_or(1.0, |last| last.misfit)),
            norm: step.solution_norm(),
        });
    }

    /// What happened, and the remedy.
    pub fn warning(&self) -> Option<String> {
        let stretch = |(i, &from): (usize, &Mark)| {
            let stalled = self.marks[i..].iter().take_while(|to| STALL * to.misfit > from.misfit);
            Some((from, *stalled.max_by(|x, y| x.norm.total_cmp(&y.norm))?))
                .filter(|_| from.misfit <= FITTED)
        };
        let growth = |(from, to): &(Mark, Mark)| to.norm / from.norm;
        let stretches = self.marks.iter().enumerate().filter_map(stretch);
        let (from, to) = stretches
            .filter(|stretch| growth(stretch) >= GROWTH && stretch.1.step >= SPAN * stretch.0.step)
            .min_by_key(|stretch| stretch.0.step)?;
        Some(format!(
            "from step {} to {} the solution's norm grew {} times, while the misfit stalled near {} of the target's norm; \
             if the target is noisy, stop at its noise level with --noise",
            count(from.step),
            count(to.step),
            number(growth(&(from, to)), 2),
            number(to.misfit, 2)
        ))
    }
}
