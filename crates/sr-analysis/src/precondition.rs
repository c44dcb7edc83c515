//! Which preconditioner to use, and the problem that it makes.

use std::fmt;
use std::str::FromStr;

use sr_measure::Form;
use sr_operator::{Preconditioner, memory};

use crate::subject::Source;
use crate::text::count;
use crate::{Error, Subject};

/// A kind of preconditioner: `none`, `diagonal`, `nystrom` or `nystrom:rank=N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preconditioning {
    /// The problem as it is.
    None,
    /// The diagonal of `K`, `H` or `JᵀJ`.
    Diagonal,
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
            _ if lower == "nystrom" || rank.is_some() => Ok(Self::Nystrom { rank }),
            _ => Err(Error::Options(format!(
                "the preconditioner {text:?} is unknown; choose from none, diagonal, nystrom, nystrom:rank=N"
            ))),
        }
    }
}

impl fmt::Display for Preconditioning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "none"),
            Self::Diagonal => write!(f, "diagonal"),
            Self::Nystrom { rank: None } => write!(f, "nystrom"),
            Self::Nystrom { rank: Some(rank) } => write!(f, "nystrom:rank={rank}"),
        }
    }
}

impl Preconditioning {
    pub(crate) fn build(
        self,
        subject: &Subject,
        seed: u64,
    ) -> Result<Option<Preconditioner>, Error> {
        let problem = match (&subject.source, self) {
            (_, Self::None) => return Ok(None),
            (Source::Matrix(problem), _) => problem,
            _ => return Err(Error::Options("a preconditioner needs the matrix, and a spectrum or a saved probe has none; drop it".into())),
        };
        Ok(Some(match self {
            Self::Nystrom { .. } if problem.form() == Form::Design => {
                return Err(Error::Options("the nystrom preconditioner needs a kernel or a Hessian; for least squares, use diagonal".into()));
            }
            Self::Nystrom { rank } => {
                let size = problem.target().len();
                let rank = rank.unwrap_or_else(|| {
                    memory::affordable(
                        ((6.0 * (size as f64).sqrt()) as usize).min(size / 2),
                        32 * size,
                    )
                });
                Preconditioner::nystrom(problem.operator(), subject.ridge, rank, seed)
                    .map_err(sr_algos::Error::Apply)?
            }
            _ => {
                Preconditioner::diagonal(problem.diagonal().ok_or(sr_operator::Error::NoDiagonal)?)?
            }
        }))
    }
}

impl Subject<'_> {
    /// This problem, preconditioned. Its runs report the plain residual, or else the one that a probe sees.
    pub(crate) fn preconditioned<'b>(
        &'b self,
        preconditioner: &'b Preconditioner,
        plain: bool,
    ) -> Result<Subject<'b>, Error> {
        let Source::Matrix(problem) = &self.source else {
            unreachable!("only a matrix gets a preconditioner")
        };
        let (problem, mut description) =
            (problem.preconditioned(preconditioner)?, self.description.clone());
        let name = preconditioner
            .rank()
            .map_or("diagonal".into(), |rank| format!("nystrom, rank {}", count(rank as u64)));
        description.notes.push(format!("preconditioner M: {name}"));
        if !plain {
            let both = if description.form == Form::Gram {
                "the loss and the residual are"
            } else {
                "the loss is unchanged, but the residual is"
            };
            description.notes.push(format!("{both} in the norm of M^-1"));
            description
                .notes
                .push("sr solve stops by the plain norm, so its steps can differ".into());
        }
        (description.preconditioner, description.preconditioned_norm) = (Some(name), !plain);
        Ok(Subject {
            source: Source::Matrix(if plain { problem.in_plain_norm() } else { problem }),
            description,
            held_out: self.held_out.as_ref().map(|held_out| held_out.through(Some(preconditioner))),
            ridges: Vec::new(),
            ..*self
        })
    }
}
