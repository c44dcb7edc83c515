//! The method that a solve runs, with its omitted parameters.

use sr_algos::Method;
use sr_measure::{Effort, Goal};

use super::leg::Task;
use crate::forecast::probing::LazyProbe;
use crate::method::plan::{Plan, Planner, Purpose};
use crate::{Error, Name, Spec};

impl Task<'_> {
    /// The method that was named, or else the kind of CG that suits the problem.
    pub fn method(&self) -> Spec {
        let fastest = || {
            if Method::fastest(self.problem) == Method::StableCg {
                Name::StableCg
            } else {
                Name::Cg
            }
        };
        self.request.method.clone().unwrap_or_else(|| fastest().into())
    }

    /// Chooses the parameters for the goal, and treats a step limit only as a limit. But if no goal was given and the
    /// limit would come first, it chooses them as a forecast of that many steps does.
    pub fn plan(&self, probing: &mut LazyProbe) -> Result<Plan, Error> {
        let (method, subject) = (self.method(), self.subject);
        let usual = Goal::Residual(subject.default_tolerance());
        // The steps to an error goal are not forecast, so a residual goal of the same size stands in for it.
        let given = self
            .given
            .map(|goal| if let Goal::Error(share) = goal { Goal::Residual(share) } else { goal });
        let for_length = Purpose::new(given, subject.default_goal(), self.request.steps);
        if self.goal.is_zero() {
            return Planner::new(for_length).plan(probing, &method);
        }
        let plan =
            Planner::new(Purpose { steps: self.request.steps, ..Purpose::new(given, usual, None) })
                .plan(probing, &method)?;
        let (Some(limit), None, true) = (self.request.steps, given, method.depends_on_goal())
        else {
            return Ok(plan);
        };
        let needed = plan.method.steps_to_goal(probing.survey()?, usual, Effort::Quick)?;
        let comes_first = needed.step.or(needed.lower).is_none_or(|needed| limit < needed);
        if comes_first && limit <= sr_measure::WALK_STEPS {
            Planner::new(for_length).plan(probing, &method)
        } else {
            Ok(plan)
        }
    }
}
