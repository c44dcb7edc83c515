//! Evaluates one theorem at some steps.

use std::collections::BTreeMap;

use serde::Serialize;
use sr_bounds::{Asymptote, Curve, Exact, Lower, Upper};
use sr_measure::PowerLaw;

use crate::text::Interface;
use crate::theory::theorems::{AVERAGE_CASE, Inputs, MINI_BATCH, THEOREMS};
use crate::{Error, Name, Parameter, Refusal, Spec, Theorem, Unmet};

/// A theorem and its parameters. Each theorem reads those that it needs.
#[derive(Clone, Debug, Default)]
pub struct BoundRequest {
    /// A number such as `4.4`, a title such as `Corollary 4.8`, or a name.
    pub theorem: String,
    /// The target's exponent ζ. For (93) to (95), that of the source condition.
    pub zeta: Option<f64>,
    /// Its constant Q. The default is 1.
    pub q: Option<f64>,
    /// The eigenvalues' exponent ν.
    pub nu: Option<f64>,
    /// The eigenvalues' constant Λ. The default is `λ_max`.
    pub lambda: Option<f64>,
    /// The largest eigenvalue. The default is 1.
    pub lambda_max: Option<f64>,
    /// The smallest eigenvalue above 0.
    pub lambda_min: Option<f64>,
    /// `‖w*‖`. The default is that of the exact power law.
    pub solution_norm: Option<f64>,
    /// The method. A Jacobi schedule defaults to `a = ζ, b = 0, r = 1`. An average-case result
    /// takes its density from the method's parameters.
    pub method: Option<Spec>,
    /// The steps. The default is 1, 10, 100 and 1000.
    pub steps: Vec<u64>,
    /// A loss, to find the steps that reach it. For an average-case result it is an expected error.
    pub loss: Option<f64>,
}

/// What a theorem says. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Bound {
    /// The version of the JSON layout.
    pub schema: u32,
    /// The theorem.
    pub theorem: Theorem,
    /// The power law that it was evaluated for. An average-case result has none.
    #[serde(flatten)]
    pub law: Option<PowerLaw>,
    /// The eigenvalues' exponent, if it was given.
    pub nu: Option<f64>,
    /// The method, with its parameters.
    pub method: Option<Spec>,
    /// The constants of its statement.
    pub constants: BTreeMap<&'static str, f64>,
    /// Its values at each step.
    pub points: Vec<BoundPoint>,
    /// Where each of them reaches the loss that was asked for.
    pub steps_for_loss: Option<StepsForLoss>,
}

/// The theorem's values at one step. A kind of value that it does not give is `None`.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the types document the fields")]
pub struct BoundPoint {
    pub step: u64,
    pub exact: Option<Exact>,
    pub asymptote: Option<Asymptote>,
    pub upper: Option<Upper>,
    pub lower: Option<Lower>,
}

/// The step at which each kind of value comes down to `loss`. `upper` steps are sufficient, and `lower` steps are
/// necessary.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "the fields are named after the kinds")]
pub struct StepsForLoss {
    pub loss: f64,
    pub exact: Option<u64>,
    pub asymptote: Option<u64>,
    pub upper: Option<u64>,
    pub lower: Option<u64>,
}

/// The list of results. It serialises to the command's JSON, and displays as a table.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Catalogue {
    /// The version of the JSON layout.
    pub schema: u32,
    /// Velikanov and Yarotsky's results, in the paper's order.
    pub theorems: &'static [Theorem],
    /// Pedregosa and Scieur's expected errors.
    pub average_case: &'static [Theorem],
    /// Velikanov, Kuznedelev and Yarotsky's exponent.
    pub mini_batch: &'static [Theorem],
    /// The front end for which the text gives its example.
    #[serde(skip)]
    pub interface: Interface,
}

impl Default for Catalogue {
    fn default() -> Self {
        let interface = Interface::default();
        Self {
            schema: 1,
            theorems: &THEOREMS,
            average_case: &AVERAGE_CASE,
            mini_batch: &MINI_BATCH,
            interface,
        }
    }
}

/// The result with this number, title or name.
fn find(text: &str) -> Result<Theorem, Error> {
    let lower = text.to_ascii_lowercase();
    let kinds = ["theorem", "proposition", "corollary", "lemma", "equation"];
    let bare = kinds.iter().find_map(|kind| lower.strip_prefix(kind)).unwrap_or(&lower);
    let key = match bare.trim().trim_matches(['(', ')']) {
        "94" => "93",
        "2.1" => return Err(Refusal::LemmaHasNoValue.into()),
        key => key,
    };
    let all = || THEOREMS.iter().chain(&AVERAGE_CASE).chain(&MINI_BATCH);
    let found = all().find(|theorem| {
        theorem.number == key || theorem.name == key || theorem.title.eq_ignore_ascii_case(key)
    });
    found.copied().ok_or_else(|| {
        let choices = all().map(|theorem| theorem.number).collect();
        Refusal::UnknownTheorem { name: text.into(), choices }.into()
    })
}

/// Evaluates a theorem.
pub fn bound(request: &BoundRequest) -> Result<Bound, Error> {
    let theorem = find(&request.theorem)?;
    // With ζ left out, the results that do not depend on it still work.
    let unused = theorem.is_average_case()
        || matches!(theorem.number, "86" | "4.13")
        || (matches!(theorem.number, "1" | "2") && request.solution_norm.is_some());
    let zeta = request.zeta.or(unused.then_some(1.0));
    let zeta = zeta.ok_or_else(|| theorem.refusal(Unmet::Zeta))?;
    let law = PowerLaw::new(zeta, request.q.unwrap_or(1.0), request.lambda_max.unwrap_or(1.0))?;
    let mut method = request
        .method
        .clone()
        .unwrap_or(theorem.method.unwrap_or(Name::Gd).into())
        .or(Parameter::A, zeta)
        .or(Parameter::R, 1.0)
        .completed();
    if theorem.is_average_case() {
        method = method
            .or(Parameter::LambdaMin, request.lambda_min.unwrap_or(0.0))
            .or(Parameter::LambdaMax, law.lambda_max());
    }
    let prediction = (theorem.evaluate)(&Inputs { theorem, request, law, method: method.clone() })?;

    fn at<K: From<f64>>(curve: &Option<Curve<K>>, step: u64) -> Option<K> {
        curve.as_ref()?.at(step)
    }
    fn reach<K: From<f64>>(curve: &Option<Curve<K>>, loss: f64) -> Option<u64> {
        curve.as_ref()?.steps_for(loss)
    }
    let sr_bounds::Prediction { exact, asymptote, upper, lower, constants } = &prediction;
    let has_curves = exact.is_some() || asymptote.is_some() || upper.is_some() || lower.is_some();
    let steps = if request.steps.is_empty() && request.loss.is_none() && has_curves {
        &[1, 10, 100, 1000][..]
    } else {
        &request.steps
    };
    let point = |&step: &u64| BoundPoint {
        step,
        exact: at(exact, step),
        asymptote: at(asymptote, step),
        upper: at(upper, step),
        lower: at(lower, step),
    };
    let loss = request
        .loss
        .map(|loss| sr_poly::require("loss", loss, loss > 0.0, "above 0"))
        .transpose()?;
    let invert = |loss| StepsForLoss {
        loss,
        exact: reach(exact, loss),
        asymptote: reach(asymptote, loss),
        upper: reach(upper, loss),
        lower: reach(lower, loss),
    };
    Ok(Bound {
        schema: 1,
        theorem,
        law: (!theorem.is_average_case()).then_some(law),
        nu: request.nu,
        method: theorem.method.and(Some(method)),
        constants: constants.iter().copied().collect(),
        points: steps.iter().map(point).collect(),
        steps_for_loss: loss.map(invert),
    })
}
