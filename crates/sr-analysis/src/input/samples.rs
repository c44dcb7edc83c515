//! Kernel regression on samples: the scaling, the kernel, and their defaults.

use std::str::FromStr;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_algos::Problem;
use sr_operator::{Dense, Float, Kernel, Operator, vector};

use super::storage;
use crate::text::{count, number};
use crate::{Error, Host, Refusal, Subject, ThisProcess};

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
pub enum Scaling {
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
names!(Scaling, "scale", Standard = "standard", Rms = "rms", None = "none");

/// How to turn samples into a kernel problem. What is `None` is chosen, and the choice reported.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelOptions {
    /// Whether the samples are images. They default to the NTK and [`Scaling::Rms`], and other
    /// samples to RBF and [`Scaling::Standard`].
    pub images: bool,
    /// The kernel.
    pub kernel: Option<KernelName>,
    /// Its lengthscale, after scaling. The default is the median distance.
    pub lengthscale: Option<f64>,
    /// The scaling.
    pub scaling: Option<Scaling>,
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

impl Scaling {
    /// Scales the training data in place, and the held-out features alike. Returns what was
    /// subtracted from each target, and says what was done.
    fn apply(
        self,
        train: &mut Samples,
        held_out: Option<&mut Dense>,
    ) -> Result<(Vec<f64>, String), Error> {
        let (samples, mut offsets) = (&mut train.features, vec![0.0; train.targets.len()]);
        if self == Self::None {
            return Ok((offsets, "samples and target as given".into()));
        }
        let ((rows, cols), means) = (samples.shape(), samples.center());
        let inverse = |spread: f64| if spread > 0.0 { (rows as f64).sqrt() / spread } else { 0.0 };
        let (factors, words) = if self == Self::Rms {
            (
                vec![inverse(vector::norm(samples.entries())); cols],
                "mean sample removed, mean square norm 1".into(),
            )
        } else {
            for (target, offset) in train.targets.iter_mut().zip(&mut offsets) {
                let mut centred = Dense::new(rows, 1, target.clone())?;
                *offset = centred.center()[0];
                target.copy_from_slice(centred.entries());
            }
            let target = if let [mean] = offsets[..] {
                format!("target less its mean {}", number(mean, 6))
            } else {
                "targets less their means".into()
            };
            let column = |col: usize| {
                samples.entries()[col..].iter().step_by(cols).copied().collect::<Vec<_>>()
            };
            (
                (0..cols).map(|col| inverse(vector::norm(&column(col)))).collect(),
                format!("columns to mean 0 and variance 1, {target}"),
            )
        };
        let stretch =
            |row: &mut [f64]| row.iter_mut().zip(&factors).for_each(|(x, factor)| *x *= factor);
        samples.entries_mut().chunks_mut(cols).for_each(stretch);
        for row in held_out.into_iter().flat_map(|features| features.entries_mut().chunks_mut(cols))
        {
            vector::add_scaled(row, -1.0, &means);
            stretch(row);
        }
        Ok((offsets, words))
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
    pub fn from_data(
        mut train: Samples,
        mut held_out: Option<Samples>,
        options: KernelOptions,
        host: &dyn Host,
    ) -> Result<Self, Error> {
        let (rows, cols) = train.features.shape();
        train.targets.iter().try_for_each(|target| Problem::check_target(target, rows))?;
        if let Some(new) =
            held_out.as_ref().map(|samples| samples.features.shape().1).filter(|&new| new != cols)
        {
            return Err(sr_operator::Error::Features { new, old: cols }.into());
        }
        let (kind, name, scaling) = if options.images {
            ("images", KernelName::Ntk, Scaling::Rms)
        } else {
            ("samples", KernelName::Rbf, Scaling::Standard)
        };
        let (name, scaling) = (options.kernel.unwrap_or(name), options.scaling.unwrap_or(scaling));
        let has_lengthscale = name.with(1.0).lengthscale().is_some();
        if options.lengthscale.is_some() && !has_lengthscale {
            return Err(Refusal::NoLengthscale(name.key()).into());
        }

        let default = |given: bool| if given { "" } else { " (default)" };
        let (offsets, scaled) =
            scaling.apply(&mut train, held_out.as_mut().map(|samples| &mut samples.features))?;
        let Samples { features: samples, targets } = train;
        let mut kernel = format!("kernel {}{}", name.key(), default(options.kernel.is_some()));
        let mut lengthscale = 1.0;
        if has_lengthscale {
            // If all the samples coincide, every lengthscale gives the same matrix.
            lengthscale =
                options.lengthscale.or_else(|| Kernel::median_distance(&samples)).unwrap_or(1.0);
            let origin = if options.lengthscale.is_some() { "" } else { " (the median distance)" };
            kernel += &format!(", lengthscale {}{origin}", number(lengthscale, 6));
        }
        let between = |Samples { features, targets }| {
            Ok::<_, Error>((name.with(lengthscale).between(&features, &samples)?, targets))
        };
        let held_out = held_out.map(between).transpose()?;
        let (matrix, storage) = storage::build(
            host,
            name.with(lengthscale),
            samples,
            options,
            targets.len(),
            held_out.as_ref().map_or(0, |(map, _)| map.shape().0),
        )?;
        let mut subject =
            Self::new(Problem::with_targets(targets, |first| Problem::gram(matrix, first))?);
        subject.is_model = true;
        subject.description.summary = format!(
            "kernel regression on {} {kind} with {} features",
            count(rows as u64),
            count(cols as u64)
        );
        subject.description.notes.splice(
            ..0,
            [
                kernel,
                format!("scale {}{}: {scaled}", scaling.key(), default(options.scaling.is_some())),
            ],
        );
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
        subject.description.notes.push("in theory nu = 2 and zeta = 0.5".into());
        Ok(subject)
    }
}
