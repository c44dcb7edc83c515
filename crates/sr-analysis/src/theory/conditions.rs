//! The spectral conditions of a problem, and how two conditions relate.

use serde::Serialize;
use sr_measure::{
    Discrete, EigenvalueDecay, Measure, PowerLaw, Rescaling, Source, TargetExpansion,
};

use crate::forecast::probing::LazyProbe;
use crate::{Description, Error, Observer, Refusal, Subject};

/// The conditions to look at. With a problem, an omitted exponent is fitted, and an omitted constant
/// is only computed, not checked.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each pair is the exponent and the constant of one condition")]
pub struct ConditionsRequest {
    pub zeta: Option<f64>,
    pub q: Option<f64>,
    pub source_zeta: Option<f64>,
    pub source_q: Option<f64>,
    pub nu: Option<f64>,
    pub lambda: Option<f64>,
    /// The most products that the probe may take from the target.
    pub products: Option<usize>,
    /// Picks the random vector that finds `λ_max`.
    pub seed: u64,
}

/// One condition on one measure.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Check {
    /// The exponent.
    pub exponent: f64,
    /// The smallest constant with which the condition holds.
    pub smallest_constant: f64,
    /// The constant that was given.
    pub constant: Option<f64>,
    /// Whether the condition holds with it.
    pub holds: Option<bool>,
}

/// The conditions of a problem. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Conditions {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The problem.
    pub problem: Description,
    /// Whether the probe found the target's whole measure. If not, the figures are for its Gauss rule.
    pub complete: bool,
    /// Products taken from the target.
    pub products: usize,
    /// Condition (8), if ζ was given or fitted.
    pub target_expansion: Option<Check>,
    /// Condition (12), by default with the same exponent.
    pub source: Option<Check>,
    /// Condition (10), if ν was given or fitted.
    pub eigenvalue_decay: Option<Check>,
    /// `‖w*‖`, which is finite on every finite problem.
    pub solution_norm: Option<f64>,
    /// Whether ζ would keep it finite as the problem grows.
    pub attainable: Option<bool>,
    /// The paper's Table 2 of rescalings.
    pub rescaling: Option<[Rescaling; 11]>,
}

/// Finds a problem's smallest constants. They depend on the smallest eigenvalues, so the probe uses
/// its whole budget.
pub fn conditions(
    subject: &Subject,
    request: ConditionsRequest,
    observer: Observer,
) -> Result<Conditions, Error> {
    let mut observer = |progress| observer(progress);
    subject.check_one_ridge()?;
    let mut probing = LazyProbe::new(subject, request.products, request.seed, &mut observer)?;
    let fit = probing.survey()?.fit();
    probing.until(|_| Ok(false))?;
    let products = probing.products().0;
    let survey = probing.survey()?;
    let measure = match &subject.source {
        crate::input::subject::Source::Spectrum(measure) => measure.clone(),
        _ => survey.removable()?,
    };

    let zeta = request.zeta.or(fit.target.ok().map(|fit| fit.zeta));
    let check =
        |exponent: Option<f64>,
         constant: Option<f64>,
         judge: &dyn Fn(f64, f64) -> Result<(f64, bool), sr_measure::Error>| {
            let Some(exponent) = exponent else {
                return constant
                    .map_or(Ok(None), |_| Err(Error::from(Refusal::ConstantWithoutExponent)));
            };
            let (smallest_constant, holds) = judge(exponent, constant.unwrap_or(1.0))?;
            Ok(Some(Check {
                exponent,
                smallest_constant,
                constant,
                holds: constant.and(Some(holds)),
            }))
        };
    let target_expansion = check(zeta, request.q, &|zeta, q| {
        Ok((measure.expansion_constant(zeta), TargetExpansion::new(zeta, q)?.holds(&measure)))
    })?;
    let source = check(request.source_zeta.or(zeta), request.source_q, &|zeta, q| {
        Ok((measure.source_constant(zeta), Source::new(zeta, q)?.holds(&measure)))
    })?;
    let nu = request.nu.or(fit.decay.ok().map(|fit| fit.nu));
    let eigenvalue_decay = check(nu, request.lambda, &|nu, lambda| {
        Ok((measure.decay_constant(nu), EigenvalueDecay::new(nu, lambda)?.holds(&measure)))
    })?;
    Ok(Conditions {
        schema: 1,
        problem: subject.description.clone(),
        complete: survey.is_complete(),
        products,
        target_expansion,
        source,
        eigenvalue_decay,
        solution_norm: measure.solution_square().map(f64::sqrt),
        attainable: zeta
            .map(|zeta| TargetExpansion::new(zeta, 1.0).map(TargetExpansion::ensures_attainable))
            .transpose()?,
        rescaling: zeta.map(Rescaling::table),
    })
}

/// One direction of Lemma 2.1.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Inclusion<W> {
    /// Whether every measure that meets the first condition meets the second.
    pub holds: bool,
    /// If not, a measure that meets only the first.
    pub witness: Option<W>,
}

/// A measure with all its mass at one eigenvalue.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Atom {
    pub eigenvalue: f64,
    pub mass: f64,
}

/// Lemma 2.1 for two conditions on (0, 1]. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Lemma {
    /// The version of the JSON layout.
    pub schema: u32,
    /// Condition (8).
    pub target_expansion: TargetExpansion,
    /// Condition (12).
    pub source: Source,
    /// Whether (8) implies (12).
    pub expansion_implies_source: Inclusion<PowerLaw>,
    /// Whether (12) implies (8).
    pub source_implies_expansion: Inclusion<Atom>,
    /// Whether (8) makes the minimum attainable.
    pub attainable: bool,
    /// The paper's Table 2 of rescalings.
    pub rescaling: [Rescaling; 11],
}

/// Relates the request's target expansion and source conditions. Their constants default to 1.
pub fn lemma(request: ConditionsRequest) -> Result<Lemma, Error> {
    let (Some(zeta), Some(source_zeta)) = (request.zeta, request.source_zeta) else {
        return Err(Refusal::NothingToCompare.into());
    };
    let (expansion, source) = (
        TargetExpansion::new(zeta, request.q.unwrap_or(1.0))?,
        Source::new(source_zeta, request.source_q.unwrap_or(1.0))?,
    );
    let atom =
        |measure: Discrete| Atom { eigenvalue: measure.eigenvalues()[0], mass: measure.mass() };
    let (law, atom) =
        (expansion.witness_against(source)?, source.witness_against(expansion)?.map(atom));
    Ok(Lemma {
        schema: 1,
        target_expansion: expansion,
        source,
        expansion_implies_source: Inclusion { holds: law.is_none(), witness: law },
        source_implies_expansion: Inclusion { holds: atom.is_none(), witness: atom },
        attainable: expansion.ensures_attainable(),
        rescaling: Rescaling::table(zeta),
    })
}
