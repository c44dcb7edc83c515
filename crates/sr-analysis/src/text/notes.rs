//! The words for notes, warnings and the causes of a shortfall.

use sr_measure::Form;
use sr_operator::memory::in_words as size;

use super::{Interface, Wording, count, duration, number};
use crate::{Cause, ChosenBy, Normalization, Note, Picked, Warning};

impl ChosenBy {
    fn words(self) -> &'static str {
        match self {
            Self::MarginalLikelihood => "by marginal likelihood",
            Self::HeldOutLoss => "by the held-out loss",
            Self::Discrepancy => "to make the misfit equal the noise",
            Self::MedianDistance => "the median distance",
        }
    }
}

impl Wording for Note {
    fn words(&self, interface: Interface) -> String {
        let whole = |value: usize| count(value as u64);
        let default = |is_given: bool| if is_given { "" } else { " (default)" };
        match *self {
            Self::Text(ref text) => text.clone(),
            Self::Targets(targets) => format!("{} targets, whose losses add up", whole(targets)),
            Self::HeldOutRows(rows) => format!("{} held-out rows", whole(rows)),
            Self::Ridge(ridge) => format!("ridge {ridge:?}, included in the loss"),
            Self::RidgeChosen { ridge, by, is_settled } => {
                let doubt = if is_settled {
                    ""
                } else {
                    "; the probe ended before it could judge a smaller one"
                };
                format!("chose the ridge {ridge:?} {}{doubt}", by.words())
            }
            Self::Intercept => "with an intercept: the columns and the target are centred".into(),
            Self::Centred => "with an intercept: the target is centred too".into(),
            Self::NoIntercept => format!(
                "no column is constant, so the fit passes through 0; for an intercept, give {}",
                interface.pick("--intercept", "intercept=True")
            ),
            Self::Weighted => {
                "the samples are weighted, and so are the training loss and errors".into()
            }
            Self::Kernel { name, is_given, lengthscale, by } => {
                let origin = by.map_or(String::new(), |by| format!(" ({})", by.words()));
                let scale =
                    lengthscale.map(|scale| format!(", lengthscale {}{origin}", number(scale, 6)));
                format!("kernel {}{}{}", name.key(), default(is_given), scale.unwrap_or_default())
            }
            Self::Scaled { scaling, is_given, ref offsets } => {
                let standard = "columns to mean 0 and variance 1";
                let done = match (scaling, &offsets[..]) {
                    (Normalization::None, []) => "samples as given".into(),
                    (Normalization::Standard, []) => standard.into(),
                    (Normalization::None, _) => "samples and target as given".into(),
                    (Normalization::Rms, _) => "mean sample removed, mean square norm 1".into(),
                    (Normalization::Standard, &[mean]) => {
                        format!("{standard}, target less its mean {}", number(mean, 6))
                    }
                    (Normalization::Standard, _) => format!("{standard}, targets less their means"),
                };
                format!("scale {}{}: {done}", scaling.key(), default(is_given))
            }
            Self::Storage { stored, whole, float } if stored < whole => format!(
                "{} of the kernel's {} are stored, in {float} precision; the rest is recomputed on each pass",
                size(stored),
                size(whole)
            ),
            Self::Storage { whole, float, .. } => {
                format!("the whole kernel is stored, in {float} precision: {}", size(whole))
            }
            Self::Ranks { count, bytes } => {
                format!("{count} ranks, each storing at most {}", size(bytes))
            }
            Self::Timing { build, product } => {
                let [build, product, run] = [build, product, build + 150.0 * product].map(duration);
                format!(
                    "expect about {build} to build it and {product} a product, so {run} for 150"
                )
            }
            Self::DemoExponents => "in theory nu = 2 and zeta = 0.5".into(),
            Self::AsGram => {
                "treated as a Gram matrix, so that CG minimises the residual and stops at the noise"
                    .into()
            }
            Self::Negated => {
                "the matrix is negative definite, so both sides of the system are negated".into()
            }
            Self::Preconditioner(ref name) => format!("preconditioner M: {name}"),
            Self::WeightedNorm(Form::Gram) => {
                "the loss and the residual are in the norm of M^-1".into()
            }
            Self::WeightedNorm(Form::Design | Form::Hessian) => {
                "the loss is unchanged, but the residual is in the norm of M^-1".into()
            }
            Self::SolveUsesPlainNorm => {
                "solve stops by the plain norm, so its steps can differ".into()
            }
            Self::CgUsesPlainNorm => {
                "only the steps of cg are counted to the plain residual, as solve takes them".into()
            }
            Self::UnevenColumns(factor) => format!(
                "the columns' norms differ by a factor of {}, so the small ones are fitted late, and after the residual is small; precondition by the diagonal",
                number(factor, 2)
            ),
            Self::FaintColumns(faint) => format!(
                "columns that are as small as the others' rounding are left unfitted ({faint} of them); to fit them, scale them up"
            ),
            Self::RankDeficient { rank, unknowns, picked } => {
                let which = match picked {
                    Some(Picked::Shortest) => ", and this is the shortest",
                    Some(Picked::NearestToStart) => ", and this is the nearest to the start",
                    None => "",
                };
                format!(
                    "the rank is {} for {} unknowns, as far as rounding can tell, so there are many solutions{which}",
                    whole(rank),
                    whole(unknowns)
                )
            }
            Self::LooksSingular => format!(
                "the matrix is singular as far as iterations can tell, so very different solutions may fit as well, and the error is unknown; a ridge or {} settles which",
                interface.option("precondition", "cholesky")
            ),
        }
    }
}

impl Wording for Warning {
    fn words(&self, interface: Interface) -> String {
        match *self {
            Self::WorseThanMean { factor } => format!(
                "on the held-out data, this model has {} times the loss of always predicting the training mean; \
                 try {}, and check that both sets have the same columns and units",
                number(factor, 3),
                interface.option("ridge", "auto")
            ),
            Self::Semiconvergence { steps: [from, to], growth, misfit } => format!(
                "from step {} to {} of an iteration, the solution's norm grew {} times, while the misfit stalled near {} of the target's norm; \
                 if the target is noisy, stop at its noise level with {}, or give {}",
                count(from),
                count(to),
                number(growth, 2),
                number(misfit, 2),
                interface.option("noise", ""),
                interface.option("ridge", "auto")
            ),
        }
    }
}

impl Wording for Cause {
    fn words(&self, interface: Interface) -> String {
        const NULL: &str = "of the target lies in the null space as far as rounding can tell";
        match *self {
            Self::Stalled => "rounding keeps the residual above the goal, and more steps will not help; raise the goal, or add a ridge".into(),
            Self::Inaccurate => "rounding keeps this method from the solution, and more steps will not help; let the method and the preconditioner be chosen, or add a ridge".into(),
            Self::LossFloor(floor) => format!("the loss levels off at {}, because part {NULL}; raise the goal, or add a ridge", number(floor, 6)),
            Self::LeastSquares { residual, is_near } => format!("the system has no exact solution, because {} {NULL}; this is {}its least-squares solution", number(residual, 2), if is_near { "near " } else { "" }),
            Self::NoSolution => format!("the system has no solution, because part {NULL}; solve it as least squares, or add a ridge"),
            Self::AboveNoise => "the misfit does not fall to the noise level, so the noise is probably larger, and this solution has fitted it; raise the noise level".into(),
            Self::RateAboveLimit { lr, alpha } => format!("the learning rate is past the stability limit; keep lr below {} (alpha below {})", number(lr, 4), number(alpha, 4)),
            Self::RateTooHigh => "the learning rate is past the stability limit; lower it".into(),
            Self::UnstableSchedule { lambda_max } => format!("the schedule is unstable at lambda_max = {}; omit its parameters, so that they come from the problem", number(lambda_max, 6)),
            Self::ScheduleEnded => "the schedule ends short of the goal; make it longer".into(),
            Self::DivergesOnBatches => format!("the learning rate or the momentum is too high for this batch; analyze with {} gives the largest stable rate", interface.option("batch", "")),
            Self::ShortOnBatches => format!("the steps ran out; analyze with {} says whether more would do, or the noise floor is above the goal", interface.option("batch", "")),
            Self::StepLimit => "the steps ran out; raise the step limit or give none".into(),
            Self::StepLimitToError => "the steps ran out; raise the step limit, or let the method be chosen by giving neither".into(),
            Self::NoProgress => "the steps ran out, and the run was making no progress; try stable-cg, or add a ridge".into(),
            Self::MoreSteps { more, is_lower_bound } => format!("the steps ran out; {} {} more are needed, so raise the step limit or give none", if is_lower_bound { "at least" } else { "about" }, count(more)),
        }
    }
}
