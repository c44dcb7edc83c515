//! Kernel regression on samples: the scaling, the kernel, and their defaults.

use std::str::FromStr;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_algos::Problem;
use sr_operator::{Dense, Float, Kernel, Operator, vector};

use super::storage;
use crate::text::count;
use crate::{Error, Host, Note, Refusal, Subject, ThisProcess};

/// A kernel, without its lengthscale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "see `sr_operator::Kernel`")]
pub enum KernelName {
    Ntk,
    Rbf,
    Laplace,
    Matern32,
    Matern52,
    Linear,
}

/// How samples are scaled before the kernel sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    /// Each column gets mean 0 and variance 1, and the target is centred.
    Standard,
    /// The mean sample is subtracted, and all are divided by their root mean square norm.
    Rms,
    /// Nothing is changed.
    None,
}

macro_rules! names {
    ($type:ty, $what:literal, $($variant:ident = $key:literal),*) => {
        impl $type {
            /// The name on the command line.
            pub fn key(self) -> &'static str {
                match self { $(Self::$variant => $key),* }
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let found = [$(Self::$variant),*].into_iter().find(|name| name.key().eq_ignore_ascii_case(text));
                found.ok_or_else(|| Refusal::Unknown { what: $what, name: text.into(), choices: [$($key),*].join(", ") }.into())
            }
        }
    };
}
names!(
    KernelName,
    "kernel",
    Ntk = "ntk",
    Rbf = "rbf",
    Laplace = "laplace",
    Matern32 = "matern32",
    Matern52 = "matern52",
    Linear = "linear"
);
names!(Normalization, "scale", Standard = "standard", Rms = "rms", None = "none");

/// How to turn samples into a kernel problem. What is `None` is chosen, and the choice reported.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelOptions {
    /// Whether the samples are images. They default to the NTK and [`Normalization::Rms`], and other
    /// samples to RBF and [`Normalization::Standard`].
    pub images: bool,
    /// The kernel.
    pub kernel: Option<KernelName>,
    /// Its lengthscale, after scaling. The default is the median distance.
    pub lengthscale: Option<f64>,
    /// The scaling.
    pub scaling: Option<Normalization>,
    /// How the kernel is stored.
    pub float: Float,
}

impl KernelName {
    fn with(self, lengthscale: f64) -> Kernel {
        match self {
            Self::Ntk => Kernel::Ntk,
            Self::Rbf => Kernel::Rbf { lengthscale },
            Self::Laplace => Kernel::Laplace { lengthscale },
            Self::Matern32 => Kernel::Matern32 { lengthscale },
            Self::Matern52 => Kernel::Matern52 { lengthscale },
            Self::Linear => Kernel::Linear,
        }
    }
}

/// Samples, one to a row, with their targets.
#[derive(Debug)]
pub struct Samples {
    /// The features.
    pub features: Dense,
    /// Each has an entry for every row.
    pub targets: Vec<Vec<f64>>,
}

impl Normalization {
    /// Scales the training data in place, and the held-out features alike. Returns what was
    /// subtracted from each target.
    pub fn apply(
        self,
        train: &mut Samples,
        held_out: Option<&mut Dense>,
    ) -> Result<Vec<f64>, Error> {
        let (samples, mut offsets) = (&mut train.features, vec![0.0; train.targets.len()]);
        let (rows, cols) = samples.shape();
        if let Some(new) = held_out.as_ref().map(|new| new.shape().1).filter(|&new| new != cols) {
            return Err(sr_operator::Error::Features { new, old: cols }.into());
        } else if self == Self::None {
            return Ok(offsets);
        }
        let means = samples.center();
        let inverse = |spread: f64| if spread > 0.0 { (rows as f64).sqrt() / spread } else { 0.0 };
        let factors = if self == Self::Rms {
            vec![inverse(vector::norm(samples.entries())); cols]
        } else {
            for (target, offset) in train.targets.iter_mut().zip(&mut offsets) {
                let mut centred = Dense::new(rows, 1, target.clone())?;
                *offset = centred.center()[0];
                target.copy_from_slice(centred.entries());
            }
            let column = |col: usize| {
                samples.entries()[col..].iter().step_by(cols).copied().collect::<Vec<_>>()
            };
            (0..cols).map(|col| inverse(vector::norm(&column(col)))).collect()
        };
        let stretch =
            |row: &mut [f64]| row.iter_mut().zip(&factors).for_each(|(x, factor)| *x *= factor);
        samples.entries_mut().chunks_mut(cols).for_each(stretch);
        for row in held_out.into_iter().flat_map(|features| features.entries_mut().chunks_mut(cols))
        {
            vector::add_scaled(row, -1.0, &means);
            stretch(row);
        }
        Ok(offsets)
    }
}

impl Subject<'static> {
    /// Kernel regression of one target on the rows of `features`.
    ///
    /// ```
    /// use sr_analysis::{KernelOptions, SolveRequest, Subject, solve};
    ///
    /// let features = sr_operator::Dense::from_fn(5, 1, |row, _| row as f64)?;
    /// let subject = Subject::from_samples(features, vec![0.0, 1.0, 4.0, 9.0, 16.0], KernelOptions::default())?;
    /// let run = solve(&subject, &SolveRequest::default(), &mut |_| std::ops::ControlFlow::Continue(()))?;
    /// assert!(run.is_done());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_samples(
        features: Dense,
        target: Vec<f64>,
        options: KernelOptions,
    ) -> Result<Self, Error> {
        Self::from_data(Samples { features, targets: vec![target] }, None, options, &ThisProcess)
    }

    /// Kernel regression of one or more targets. Held-out samples, which need no targets, are scaled
    /// as the training samples are. `host` holds as much of the kernel as fits.
    pub(crate) fn from_data(
        mut train: Samples,
        mut held_out: Option<Samples>,
        options: KernelOptions,
        host: &dyn Host,
    ) -> Result<Self, Error> {
        let (rows, cols) = train.features.shape();
        train.targets.iter().try_for_each(|target| Problem::check_target(target, rows))?;
        let (kind, name, scaling) = if options.images {
            ("images", KernelName::Ntk, Normalization::Rms)
        } else {
            ("samples", KernelName::Rbf, Normalization::Standard)
        };
        let (name, scaling) = (options.kernel.unwrap_or(name), options.scaling.unwrap_or(scaling));
        let offsets = scaling.apply(&mut train, held_out.as_mut().map(|new| &mut new.features))?;
        let has_lengthscale = name.with(1.0).lengthscale().is_some();
        if options.lengthscale.is_some() && !has_lengthscale {
            return Err(Refusal::NoLengthscale(name.key()).into());
        }

        let Samples { features: samples, targets } = train;
        // If all the samples coincide, every lengthscale gives the same matrix.
        let median = || Kernel::median_distance(&samples).unwrap_or(1.0);
        let lengthscale = has_lengthscale.then(|| options.lengthscale.unwrap_or_else(median));
        let kernel = name.with(lengthscale.unwrap_or(1.0));
        let between =
            |new: Samples| kernel.between(&new.features, &samples).map(|map| (map, new.targets));
        let held_out = held_out.map(between).transpose()?;
        let new_rows = held_out.as_ref().map_or(0, |(map, _)| map.shape().0);
        let (matrix, storage) =
            storage::build(host, kernel, samples, options, targets.len(), new_rows)?;
        let mut subject =
            Self::new(Problem::with_targets(targets, |first| Problem::gram(matrix, first))?);
        subject.is_model = true;
        subject.description.summary = format!(
            "kernel regression on {} {kind} with {} features",
            count(rows as u64),
            count(cols as u64)
        );
        let is_median = options.lengthscale.is_none();
        let choices = [
            Note::Kernel { name, is_given: options.kernel.is_some(), lengthscale, is_median },
            Note::Scaled { scaling, is_given: options.scaling.is_some(), offsets: offsets.clone() },
        ];
        subject.description.notes.splice(..0, choices);
        subject.description.notes.extend(storage);
        match held_out {
            Some((map, targets)) => subject.with_offset_held_out(Box::new(map), targets, offsets),
            None => Ok(subject),
        }
    }

    /// A step function, learned from points on a line under the NTK. For an indicator in `d`
    /// dimensions, theory gives `ν = 1 + 1/d` and `ζ = 1/(d + 1)`.
    pub fn demo() -> Result<Self, Error> {
        const POINTS: usize = 2000;
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        // The constant second coordinate is the network's bias.
        let samples =
            Dense::from_fn(
                POINTS,
                2,
                |_, col| if col == 0 { rng.random_range(-1.0..1.0) } else { 1.0 },
            )?;
        let target = samples.entries().chunks(2).map(|x| f64::from(x[0] > 0.3)).collect();
        let mut subject = Self::new(Problem::gram(Kernel::Ntk.gram(samples)?, target)?);
        subject.description.summary = format!(
            "demo: a wide ReLU network (kernel ntk) fits a step to {} points",
            count(POINTS as u64)
        );
        subject.is_model = true;
        subject.description.notes.push(Note::DemoExponents);
        Ok(subject)
    }
}
