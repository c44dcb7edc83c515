//! Kernel regression on samples: the kernel, its lengthscale, and their defaults.

use std::str::FromStr;
use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_algos::{Freedom, Problem};
use sr_measure::{Criterion, Form};
use sr_operator::{Dense, Float, Kernel, Operator};

use super::choice::{Chooser, choose_lengthscale};
use super::regression::{Regression, centre};
use super::repeats::Repeats;
use super::storage;
use crate::model::KernelBasis;
use crate::text::{count, rounded};
use crate::{ChosenBy, Error, Host, Normalization, Note, Refusal, Setting, Subject, ThisProcess};

/// A lengthscale is chosen on at most this many samples, with at most this many products for each that is tried.
const SEARCH_SAMPLES: usize = 4000;
const SEARCH_PRODUCTS: usize = 150;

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
    pub(crate) fn has_lengthscale(self) -> bool {
        self.with(1.0).lengthscale().is_some()
    }

    pub(crate) fn with(self, lengthscale: f64) -> Kernel {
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
    /// The weight of each row. The default is 1.
    pub weights: Option<Vec<f64>>,
}

/// How a kernel problem is made, beyond its [`KernelOptions`].
#[derive(Clone, Copy)]
pub(crate) struct Fitting {
    /// How to choose the lengthscale, if the kernel has one and the options give none. The default is the median.
    pub search: Option<Setting>,
    /// The criterion that sets the ridge for each lengthscale in that search.
    pub criterion: Criterion,
    /// Whether a ridge will be chosen, which needs the repeated samples.
    pub finds_repeats: bool,
    /// Whether to keep the samples, for a model.
    pub keeps_samples: bool,
    /// Whether to centre the targets, whatever the scaling.
    pub centres: bool,
    /// The relative rounding error of the features.
    pub rounding: f64,
}

impl KernelOptions {
    /// The kernel and the scaling, with their defaults.
    pub(crate) fn resolved(self) -> (KernelName, Normalization) {
        let (name, scaling) = match self.images {
            true => (KernelName::Ntk, Normalization::Rms),
            false => (KernelName::Rbf, Normalization::Standard),
        };
        (self.kernel.unwrap_or(name), self.scaling.unwrap_or(scaling))
    }
}

/// Makes the problem of samples that are scaled already.
struct Maker<'a> {
    options: KernelOptions,
    held_out: Option<&'a Samples>,
    /// All but the weights and the lengthscale.
    regression: Regression,
}

impl Maker<'_> {
    fn subject(
        &self,
        train: Samples,
        lengthscale: Option<f64>,
        host: &dyn Host,
    ) -> Result<Subject<'static>, Error> {
        let Samples { features, targets, weights } = train;
        let kernel = self.options.resolved().0.with(lengthscale.unwrap_or(1.0));
        let between = |new: &Samples| {
            let map: Box<dyn Operator> = Box::new(kernel.between(&new.features, &features)?);
            Ok::<_, Error>((map, new.targets.clone()))
        };
        let held_out = self.held_out.map(between).transpose()?;
        let new_rows = held_out.as_ref().map_or(0, |(map, _)| map.shape().0);
        let (matrix, storage) =
            storage::build(host, kernel, features, self.options, targets.len(), new_rows)?;
        let regression = Regression { lengthscale, ..self.regression.clone() };
        let mut subject = Subject::of_symmetric(
            Form::Gram,
            (matrix, targets),
            held_out,
            weights.as_deref(),
            regression,
        )?;
        let last = subject.description.notes.len() - usize::from(new_rows > 0);
        subject.description.notes.splice(last..last, storage);
        subject.is_model = true;
        Ok(subject)
    }

    /// The best lengthscale for these samples. Each lengthscale is scored at its own ridge.
    fn search(
        &self,
        samples: &Samples,
        (setting, criterion): (Setting, Criterion),
        host: &dyn Host,
    ) -> Result<f64, Error> {
        let maker = Maker {
            held_out: self.held_out.filter(|_| setting == Setting::HeldOut),
            options: self.options,
            regression: self.regression.clone(),
        };
        let score = |lengthscale: f64| {
            let Samples { features, targets, weights } = samples;
            let copy = Samples {
                features: features.try_clone()?,
                targets: targets.clone(),
                weights: weights.clone(),
            };
            let subject = &maker.subject(copy, Some(lengthscale), &ThisProcess)?;
            let chooser = Chooser { subject, repeats: None, budget: SEARCH_PRODUCTS, host };
            Ok(chooser.choose(setting, criterion)?.score)
        };
        Ok(rounded(choose_lengthscale(&samples.features, score)?, 3))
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
        let fitting = Fitting {
            search: None,
            criterion: Criterion::Likelihood,
            finds_repeats: false,
            keeps_samples: true,
            centres: false,
            rounding: f64::EPSILON,
        };
        let train = Samples { features, targets: vec![target], weights: None };
        Ok(Self::from_data(train, None, options, fitting, &ThisProcess)?.0)
    }

    /// Kernel regression of one or more targets, with the repeated samples if those are wanted. Held-out samples, which need no
    /// targets, are scaled as the training samples are. `host` holds as much of the kernel as fits.
    pub(crate) fn from_data(
        mut train: Samples,
        mut held_out: Option<Samples>,
        options: KernelOptions,
        fitting: Fitting,
        host: &dyn Host,
    ) -> Result<(Self, Option<Freedom>), Error> {
        let ((rows, cols), (name, scaling)) = (train.features.shape(), options.resolved());
        train.targets.iter().try_for_each(|target| Problem::check_target(target, rows))?;
        if !name.has_lengthscale() && (options.lengthscale.is_some() || fitting.search.is_some()) {
            return Err(Refusal::NoLengthscale(name.key()).into());
        }
        let new = held_out.as_mut().map(|new| &mut new.features);
        let (scaler, offsets) = scaling.scale(&mut train, new, fitting.rounding)?;
        let centres_too = fitting.centres && scaling != Normalization::Standard;
        let centred = match centres_too {
            true => Some(centre(&mut train.targets, train.weights.as_deref())?),
            false => (scaling == Normalization::Standard).then(|| offsets.clone()),
        };
        let regression = Regression { offsets: centred, ..Regression::default() };
        let mut maker = Maker { options, held_out: held_out.as_ref(), regression };

        let repeats =
            (fitting.finds_repeats || fitting.search.is_some()).then(|| Repeats::find(&train));
        let (lengthscale, by) = match (options.lengthscale, fitting.search.zip(repeats.as_ref())) {
            (Some(given), _) => (Some(given), None),
            (None, Some((setting, repeats))) => {
                let samples = repeats.merged(&train, SEARCH_SAMPLES)?;
                let found = maker.search(&samples, (setting, fitting.criterion), host)?;
                let is_held_out = setting == Setting::HeldOut;
                (
                    Some(found),
                    Some(if is_held_out {
                        ChosenBy::HeldOutLoss
                    } else {
                        ChosenBy::MarginalLikelihood
                    }),
                )
            }
            // If all the samples coincide, every lengthscale gives the same matrix.
            _ if name.has_lengthscale() => (
                Kernel::median_distance(&train.features).or(Some(1.0)),
                Some(ChosenBy::MedianDistance),
            ),
            _ => (None, None),
        };
        if fitting.keeps_samples {
            let samples = train.features.try_clone()?;
            maker.regression.kernel =
                Some(Arc::new(KernelBasis { name, lengthscale, scaler, samples }));
        }
        let mut subject = maker.subject(train, lengthscale, host)?;
        subject.chosen.lengthscale = by;
        subject.description.summary = format!(
            "kernel regression on {} {} with {} features",
            count(rows as u64),
            if options.images { "images" } else { "samples" },
            count(cols as u64)
        );
        let choices = [
            Note::Kernel { name, is_given: options.kernel.is_some(), lengthscale, by },
            Note::Scaled { scaling, is_given: options.scaling.is_some(), offsets },
        ];
        subject
            .description
            .notes
            .splice(..0, choices.into_iter().chain(centres_too.then_some(Note::Centred)));
        Ok((subject, repeats.map(|repeats| repeats.freedom(rows))))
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
