//! Turns what a solve has done into its result: the reasons, the notes, the diagnosis and the trajectory.

use sr_algos::{Method, Outcome, Resolution, Settings, Stop};
use sr_measure::Goal;

use super::leg::{Leg, Under};
use super::shortfall::{Shortfall, explain};
use super::strategy::{Role, SMALL, Situation};
use super::work::{Factorised, Work};
use super::{Accuracy, Solution, Trajectory, is_done};
use crate::forecast::measure;
use crate::forecast::probing::LazyProbe;
use crate::input::precondition::{Built, uneven_columns};
use crate::method::plan::Plan;
use crate::text::{Worded, count};
use crate::{Description, Error, Evidence, Name, Note, Observer, Picked, Subject};

impl Work<'_> {
    /// `probing` probes the problem under the preconditioner that was asked for, if any.
    pub fn finish(
        mut self,
        situation: &Situation,
        plan: &Plan,
        probing: &mut LazyProbe,
        observer: Observer,
    ) -> Result<Solution, Error> {
        let mut leg = self.best.take().expect("the strategy runs the method at least once");
        let Description { interface, loss_scale, .. } = self.task.subject.description;
        let warning = self.noise_warning(&leg)?.map(|warning| Worded(warning, interface));
        // The runs record unscaled losses, and everything below expects scaled ones.
        let records =
            self.history.iter_mut().chain(&mut leg.outcome.history).chain([&mut leg.outcome.last]);
        records.for_each(|record| *record = record.scaled(loss_scale.training));

        let (task, built) = (self.task, self.built(leg.under));
        let (request, goal) = (task.request, task.goal);
        // Preconditioned by a factorisation, every kind of CG takes the same steps.
        let refined = Plan { spec: Name::Cg.into(), method: Method::Cg };
        let plan =
            if leg.under == Under::Factor && request.method.is_none() { &refined } else { plan };

        let is_ended = is_done(leg.outcome.stop, goal) || leg.outcome.stop == Stop::Interrupted;
        let (mut shortfall, mut trajectory, mut probe_products) =
            (Shortfall::default(), None, self.probe_products as usize);
        let mut examine = |subject: &Subject, probing: &mut LazyProbe| {
            if request.forecast && leg.outcome.stop != Stop::Interrupted {
                trajectory = Some(self.trajectory(subject, probing, plan, &leg)?);
            }
            if !is_ended {
                let at_noise = request.noise.is_some() && leg.outcome.stop != Stop::Diverged;
                shortfall =
                    Shortfall::new(explain(probing, plan, &leg, goal)?, at_noise, interface);
            }
            Ok::<_, Error>(())
        };
        let products = |probing: &LazyProbe| probing.products().0.max(probing.products().1);
        if request.forecast || !is_ended {
            let view = built.map(|built| task.subject.preconditioned(built)).transpose()?;
            let subject = view.as_ref().unwrap_or(task.subject);
            if built.is_some() == self.asked.is_some() {
                examine(subject, probing)?;
            } else {
                let mut observer = |progress| observer(progress);
                let mut own =
                    LazyProbe::new(subject, request.products, request.seed, &mut observer)?;
                examine(subject, &mut own)?;
                probe_products += products(&own);
            }
        }
        Ok(Solution {
            schema: 1,
            problem: self.description(&leg, situation),
            method: request.method.clone().unwrap_or_else(|| plan.spec.clone()),
            spec: plan.spec.clone(),
            batch: None,
            sampling: None,
            loss_scale,
            chosen_because: self.reason(&leg, situation, &plan.method),
            goal,
            noise: request.noise,
            stop: leg.outcome.stop,
            steps: self.steps,
            products: self.products,
            probe_products: probe_products + products(probing),
            last: leg.outcome.last,
            accuracy: self.accuracy(&leg),
            shortfall,
            warning,
            held_out: None,
            fitted: Default::default(),
            model: None,
            rounding: None,
            predictions: Vec::new(),
            solution: std::mem::take(&mut leg.outcome.solution),
            history: self.history,
            trajectory,
        })
    }

    /// Whether the answer may be off in directions that the iterations could not see.
    fn is_one_of_many(&self) -> bool {
        self.findings().is_none() && self.looks_singular()
    }

    fn accuracy(&self, Leg { outcome, under, .. }: &Leg) -> Accuracy {
        // A run that stops at the noise level is not meant to be near the solution.
        let error = outcome.error.filter(|_| self.task.request.noise.is_none());
        if let Some(findings) = self.findings() {
            return Accuracy {
                error,
                condition: Some((findings.lambda_max / findings.lambda_min).max(1.0)),
                condition_resolved: true,
                condition_preconditioned: false,
                rank: Some(findings.rank),
            };
        }
        let resolved = self.extremes.filter(|found| {
            found.resolution == Resolution::Resolved && *under == self.preconditioning()
        });
        let extremes = resolved.map(|found| (found.lowest, found.highest)).or(outcome.extremes);
        Accuracy {
            error: error.filter(|_| !self.is_one_of_many()),
            condition: extremes.map(|(lowest, highest)| highest / lowest),
            condition_resolved: resolved.is_some() || self.evident_lambda_min(*under).is_some(),
            condition_preconditioned: *under != Under::Nothing,
            rank: None,
        }
    }

    fn description(&self, leg: &Leg, situation: &Situation) -> Description {
        let (plain, built) = (&self.task.subject.description, self.built(leg.under));
        let mut description = built.map_or_else(|| plain.clone(), |built| plain.under(built));
        let findings = built.and_then(Built::findings);
        let scales = findings.map(|findings| &findings.scales).or(self.scales.as_ref());
        let is_scaled = findings.is_some() || situation.role == Role::Solve;
        if let Some(faint @ 1..) = scales.filter(|_| is_scaled).map(|scales| scales.faint()) {
            description.notes.push(Note::FaintColumns(faint));
        }
        let unknowns = self.task.problem.operator().shape().1;
        let rank = self.findings().map_or(unknowns, |findings| findings.rank);
        if rank < unknowns && leg.under != Under::Nothing {
            let picked = match (leg.under, &self.task.request.start) {
                (Under::Factor, None) => Some(Picked::Shortest),
                (Under::Factor, Some(_)) => Some(Picked::NearestToStart),
                _ => None,
            };
            description.notes.push(Note::RankDeficient { rank, unknowns, picked });
        }
        description.notes.extend(self.is_one_of_many().then_some(Note::LooksSingular));
        if leg.under == Under::Nothing
            && situation.role != Role::Solve
            && !matches!(self.task.goal, Goal::Loss(_))
        {
            description.notes.extend(uneven_columns(plain.form, scales));
        }
        description
    }

    fn reason(&self, leg: &Leg, situation: &Situation, method: &Method) -> Option<String> {
        let in_steps = |work: f64| {
            let steps = (work / self.task.problem.step_cost() as f64).ceil();
            format!("{} steps", count(crate::text::rounded(steps, 2) as u64))
        };
        let Some(Factorised { price, iterating, .. }) =
            self.factor.as_ref().filter(|_| leg.under == Under::Factor)
        else {
            let kind = match (leg.minimised, method) {
                (true, _) => {
                    return Some(
                        "the matrix is singular, so a second run sought the shortest least-squares solution".into(),
                    );
                }
                _ if self.task.request.method.is_some() => return None,
                _ if leg.under == Under::Factor => {
                    return Some("with a factorisation it needs only a step or two".into());
                }
                (_, Method::StableCg) => "storing the earlier steps is cheap next to a product",
                _ => "products are cheap, so storing the earlier steps would not pay",
            };
            return Some(match (situation.role, situation.offer) {
                (Role::Solve, Some((_, price))) => {
                    let about = if price.is_known { "about" } else { "at least" };
                    format!(
                        "a factorisation would cost {about} {}, and {kind}",
                        in_steps(price.work)
                    )
                }
                (Role::Solve, None) => format!("no factorisation is within reach, and {kind}"),
                _ => kind.into(),
            });
        };
        Some(match situation.role {
            Role::Finish => "rounding stopped the method short of the goal, so a factorisation finished the solve".into(),
            _ if *price <= SMALL && situation.is_stored => "the matrix is small enough to factorise at once".into(),
            _ if iterating.is_infinite() => "iterating could not reach the goal, so the matrix was factorised".into(),
            _ => format!(
                "a factorisation costs about {}, and iterating was expected to take {} or more",
                in_steps(*price),
                in_steps(*iterating)
            ),
        })
    }

    fn trajectory(
        &self,
        subject: &Subject,
        probing: &mut LazyProbe,
        plan: &Plan,
        leg: &Leg,
    ) -> Result<Trajectory, Error> {
        let problem = subject.description.clone();
        if leg.under == Under::Factor && plan.spec.name().is_adaptive() {
            return Ok(Trajectory {
                problem,
                history: self.history.clone(),
                evidence: None,
                on_batches: None,
            });
        }
        let (task, Outcome { steps, history, .. }, name) =
            (self.task, &leg.outcome, plan.spec.name());
        let aim = if task.goal.is_zero() || matches!(task.goal, Goal::Error(_)) {
            subject.default_goal()
        } else {
            task.goal
        };
        measure(probing, std::slice::from_ref(plan), &[(*steps).min(plan.spec.step_limit())], aim)?;
        // The forecast assumes the unmodified method, started from 0, with no target stopping early. If the run
        // differed from that, the method is run again.
        let differs = leg.minimised
            || task.request.start.is_some()
            || (name.is_adaptive() && subject.description.targets > 1);
        let settings = Settings { goal: Goal::Residual(0.0), steps: *steps, history: true };
        let again = |problem: &sr_algos::Problem| sr_algos::solve(problem, &plan.method, settings);
        let again = differs.then(|| task.under(self.built(leg.under), again)).transpose()?;
        let evidence = Evidence {
            survey: probing.survey()?.clone(),
            methods: vec![plan.method.clone()],
            asked: true,
            horizon: Some(*steps),
            saved: false,
            restart: subject.restart(),
        };
        let history = again.map_or_else(
            || history.clone(),
            |again| {
                again.history.iter().map(|record| record.scaled(subject.loss_scale())).collect()
            },
        );
        Ok(Trajectory { problem, history, evidence: Some(evidence), on_batches: None })
    }
}
