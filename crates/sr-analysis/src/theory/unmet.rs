//! Why a theorem cannot be evaluated from a request.

use crate::{Name, Parameter, Spec};

/// What a theorem needs, or cannot use. Each message follows the theorem's number.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Unmet {
    #[error("needs zeta, the target's exponent")]
    Zeta,
    #[error("needs nu, the exponent of the eigenvalues")]
    Nu,
    #[error("needs lambda_min, the smallest eigenvalue above 0")]
    LambdaMin,
    #[error("needs an attainable minimum: zeta > 1, or the norm of the solution")]
    AttainableMinimum,
    #[error("needs constant rates, a Jacobi schedule or CG")]
    Regime,
    #[error("needs the method {}, not {given}", wanted.iter().map(|name| name.key()).collect::<Vec<_>>().join(" or "))]
    Method { wanted: Vec<Name>, given: Box<Spec> },
    #[error("needs {key}; give a method such as {}:{key}=0.25", method.key())]
    Parameter { method: Name, key: Parameter },
    #[error("was given {key} twice, as {given} and {own}; keep one")]
    GivenTwice { key: &'static str, given: f64, own: f64 },
    #[error("does not depend on {0}; leave it out")]
    Unused(&'static str),
}
