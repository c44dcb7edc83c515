//! Which preconditioner to use, and the problem that it makes.

use std::fmt;
use std::str::FromStr;

use sr_algos::Problem;
use sr_measure::Form;
use sr_operator::{
    Decomposition, Factor, Factoriser, Findings, IncompleteCholesky, Jacobi, Nystrom,
    Preconditioner, Scales, memory,
};

use crate::input::subject::Source;
use crate::text::count;
use crate::{Description, Error, Note, Refusal, Subject};

/// If a design's column norms differ by more than this ratio, a relative residual of 1e-6 can leave the small columns
/// far from fitted.
const MISLEADING: f64 = 100.0;

/// A kind of preconditioner: `none`, `diagonal`, `cholesky`, `incomplete-cholesky`, `nystrom` or
/// `nystrom:rank=N`. For one's own, see [`Subject::with_preconditioner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preconditioning {
    /// The problem as it is.
    None,
    /// The diagonal of `K`, `H` or `JᵀJ`.
    Diagonal,
    /// A factorisation of `K`, `H` or `JᵀJ`. Where Cholesky's would lose accuracy, a spectral one is used.
    Cholesky,
    /// For a sparse matrix, a Cholesky factor with no entries beyond the matrix's own.
    IncompleteCholesky,
    /// A low-rank approximation of `K` or `H` from some of its columns, plus a multiple of `I`.
    Nystrom {
        /// The most columns. The default is six times the root of the size, memory allowing.
        rank: Option<usize>,
    },
}

impl FromStr for Preconditioning {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_lowercase().replace('ö', "o");
        let rank = lower
            .strip_prefix("nystrom:rank=")
            .and_then(|rank| rank.parse::<f64>().ok())
            .filter(|rank| *rank >= 1.0 && rank.fract() == 0.0)
            .map(|rank| rank as usize);
        match lower.as_str() {
            "none" => Ok(Self::None),
            "diagonal" | "jacobi" => Ok(Self::Diagonal),
            "cholesky" => Ok(Self::Cholesky),
            "incomplete-cholesky" => Ok(Self::IncompleteCholesky),
            _ if lower == "nystrom" || rank.is_some() => Ok(Self::Nystrom { rank }),
            _ => Err(Refusal::Unknown {
                what: "preconditioner",
                name: text.into(),
                choices: "none, diagonal, cholesky, incomplete-cholesky, nystrom, nystrom:rank=N"
                    .into(),
            }
            .into()),
        }
    }
}

impl fmt::Display for Preconditioning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "none"),
            Self::Diagonal => write!(f, "diagonal"),
            Self::Cholesky => write!(f, "cholesky"),
            Self::IncompleteCholesky => write!(f, "incomplete-cholesky"),
            Self::Nystrom { rank: None } => write!(f, "nystrom"),
            Self::Nystrom { rank: Some(rank) } => write!(f, "nystrom:rank={rank}"),
        }
    }
}

/// A preconditioner that is ready for use.
pub(crate) enum Built<'a> {
    Factor(Factor<'a>),
    /// Any other preconditioner, with its name.
    Other(Box<dyn Preconditioner + 'a>, String),
}

impl Built<'_> {
    pub fn diagonal(diagonal: Vec<f64>) -> Result<Self, Error> {
        Ok(Self::Other(Box::new(Jacobi::new(diagonal)?), "diagonal".into()))
    }

    pub fn get(&self) -> &dyn Preconditioner {
        match self {
            Self::Factor(factor) => factor,
            Self::Other(preconditioner, _) => preconditioner,
        }
    }

    pub fn findings(&self) -> Option<&Findings> {
        if let Self::Factor(factor) = self { Some(factor.findings()) } else { None }
    }

    fn name(&self, form: Form) -> String {
        match self {
            Self::Other(_, name) => name.clone(),
            Self::Factor(factor) => match (factor.findings().decomposition, form) {
                (Decomposition::Cholesky, _) => "cholesky".into(),
                (Decomposition::Spectral, Form::Design) => "qr and svd".into(),
                (Decomposition::Spectral, Form::Gram | Form::Hessian) => {
                    "eigendecomposition".into()
                }
            },
        }
    }
}

fn factorise<'a>(problem: &'a Problem) -> Result<Built<'a>, Error> {
    let mut factoriser = Factoriser::new(problem.system());
    for decomposition in Decomposition::CHEAPEST_FIRST {
        if let Some(factor) = factoriser.factorise(decomposition).map_err(Error::applying)? {
            return Ok(Built::Factor(factor));
        }
    }
    Err(sr_operator::Error::NotFactorisable.into())
}

/// A warning note for a design whose largest columns dominate its residual.
pub(crate) fn uneven_columns(form: Form, scales: Option<&Scales>) -> Option<Note> {
    let (least, most) = scales.filter(|_| form.is_factored())?.extremes();
    (most > MISLEADING * least).then_some(Note::UnevenColumns(most / least))
}

impl Description {
    /// This description under the preconditioner `built`.
    pub(crate) fn under(&self, built: &Built) -> Self {
        let name = built.name(self.form);
        Self { preconditioner: Some(name.clone()), ..self.noting(Note::Preconditioner(name)) }
    }
}

impl Subject<'_> {
    /// The subject's own preconditioner, or else one of this `kind`.
    pub(crate) fn preconditioner(
        &self,
        kind: Option<Preconditioning>,
        seed: u64,
    ) -> Result<Option<Built<'_>>, Error> {
        let problem = match (kind, &self.preconditioner) {
            (None | Some(Preconditioning::None), None) => return Ok(None),
            (Some(_), Some(_)) => return Err(Refusal::TwoPreconditioners.into()),
            _ => self.problem().ok_or(Refusal::PreconditionerWithoutMatrix)?,
        };
        let system = problem.system();
        Ok(match kind {
            None | Some(Preconditioning::None) => self
                .preconditioner
                .as_deref()
                .map(|own| Built::Other(Box::new(own), "the one given".into())),
            Some(Preconditioning::Diagonal) => {
                Some(Built::diagonal(system.diagonal().ok_or(sr_operator::Error::NoDiagonal)?)?)
            }
            Some(Preconditioning::Cholesky) => Some(factorise(problem)?),
            Some(kind @ Preconditioning::IncompleteCholesky) => {
                Some(Built::Other(Box::new(IncompleteCholesky::new(system)?), kind.to_string()))
            }
            Some(Preconditioning::Nystrom { .. }) if problem.form().is_factored() => {
                return Err(Refusal::NystromOnDesign.into());
            }
            Some(Preconditioning::Nystrom { rank }) => {
                let size = problem.target().len();
                let usual = ((6.0 * (size as f64).sqrt()) as usize).min(size / 2);
                let rank = rank.unwrap_or_else(|| memory::affordable(usual, 32 * size));
                let nystrom = Nystrom::new(problem.operator(), self.ridge, rank, seed)
                    .map_err(Error::applying)?;
                let name = format!("nystrom, rank {}", count(nystrom.rank() as u64));
                Some(Built::Other(Box::new(nystrom), name))
            }
        })
    }

    /// This problem under a preconditioner, as a probe sees it.
    pub(crate) fn preconditioned<'b>(&'b self, built: &'b Built) -> Result<Subject<'b>, Error> {
        let problem = self.problem().expect("only a matrix gets a preconditioner");
        let mut description =
            Description { preconditioned_norm: true, ..self.description.under(built) };
        description.notes.extend([Note::WeightedNorm(description.form), Note::SolveUsesPlainNorm]);
        let view = self.view(Source::Matrix(problem.preconditioned(built.get())?), description);
        Ok(Subject { preconditioner: None, ..view })
    }
}
