//! Reads the files that the flags name, and makes the problem.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sr_algos::Problem;
use sr_analysis::{KernelOptions, Samples, SavedProbe, Subject};
use sr_io::{Dataset, Matrix, Selection, read_dataset, read_held_out};
use sr_measure::Discrete;
use sr_operator::{Float, memory};

use crate::host::Processes;
use crate::problem::ProblemArgs;
use crate::progress::Status;

/// The flags that name a problem with no matrix, and so take no others.
const WHOLE: [&str; 4] = ["--spectrum", "--power-law", "--demo", "--probe"];

pub struct Loaded {
    pub subject: Subject<'static>,
    /// The name or the class of each target, if they have any.
    pub target_names: Vec<String>,
    /// The rows of the held-out file that the subject lacks, in order.
    pub dropped: Vec<usize>,
}

impl ProblemArgs {
    pub fn load(&self, status: &Status) -> Result<Loaded> {
        self.check()?;
        // The limit holds until the command ends.
        std::mem::forget(self.memory.map(memory::Budget::new));
        status.say("reading");
        let loaded = match [&self.design, &self.gram, &self.hessian, &self.data]
            .into_iter()
            .flatten()
            .next()
        {
            Some(path) => self.load_files(path, status)?,
            None => Loaded {
                subject: self.load_whole()?,
                target_names: Vec::new(),
                dropped: Vec::new(),
            },
        };
        Ok(Loaded { subject: loaded.subject.with_ridges(&self.ridge)?, ..loaded })
    }

    /// Refuses flags that do not go together.
    fn check(&self) -> Result<()> {
        let for_samples =
            self.kernel.is_some() || self.lengthscale.is_some() || self.scale.is_some();
        ensure!(
            self.data.is_some() || !for_samples,
            "--kernel, --lengthscale and --scale apply only to --data; drop them"
        );
        ensure!(
            self.data.is_some() || self.design.is_some() || self.rows.is_none(),
            "--rows applies only to --data and --design; drop it"
        );
        let (whole, others): (Vec<&str>, Vec<&str>) =
            self.given().partition(|flag| WHOLE.contains(flag));
        if let (Some(whole), Some(other)) = (whole.first(), others.first()) {
            bail!("{other} cannot be used with {whole}, which is a whole problem; drop it");
        }
        let from_stdin =
            self.inputs().iter().filter(|path| *path == Path::new("/dev/stdin")).count();
        ensure!(from_stdin < 2, "only one file can come from standard input; save the others");
        Ok(())
    }

    fn load_whole(&self) -> Result<Subject<'static>> {
        let named = |path: &Path| path.display().to_string();
        Ok(match (&self.spectrum, &self.probe, self.power_law) {
            (Some(path), ..) => Subject::spectrum(
                Discrete::new(sr_io::read_pairs(path)?).with_context(|| named(path))?,
            ),
            (_, Some(path), _) => {
                SavedProbe::from_json(&sr_io::read_text(path)?).with_context(|| named(path))?.into()
            }
            (.., Some((zeta, nu, size))) => {
                memory::check("the spectrum", 64.0 * size.min(100_000_000) as f64)
                    .context("--power-law")?;
                Subject::spectrum(
                    Discrete::diagonal_problem(zeta, nu, size).context("--power-law")?,
                )
            }
            _ if self.demo => Subject::demo()?,
            _ => bail!(
                "name a problem with --data, --design, --gram, --hessian, --spectrum, --power-law or --probe, or try --demo"
            ),
        })
    }

    fn load_files(&self, path: &Path, status: &Status) -> Result<Loaded> {
        let selection = Selection {
            target: self.target.clone(),
            target_columns: self.target_column.clone(),
            ignore_columns: self.ignore_column.clone(),
            drop_missing: self.drop_missing,
            one_hot: self.one_hot,
            rows: self.rows,
            square: self.gram.is_some() || self.hessian.is_some(),
        };
        let Dataset { matrix, images, single, targets, mut notes, schema, .. } =
            read_dataset(path, &selection)?;
        let target_file = self.target.as_deref().unwrap_or(path);
        for target in &targets {
            Problem::check_target(target, matrix.shape().0).with_context(|| {
                format!("{} as the target of {}", target_file.display(), path.display())
            })?;
        }
        let read = |path| read_held_out(path, self.test_target.as_deref(), self.test_rows, &schema);
        let held_out = self.test_data.as_deref().map(read).transpose()?;
        let dropped = held_out.as_ref().map_or(Vec::new(), |data| data.dropped.clone());
        notes.extend(
            held_out
                .iter()
                .flat_map(|data| &data.notes)
                .map(|note| format!("held-out data: {note}")),
        );

        // A matrix that was saved in single precision loses nothing by staying in it.
        let saved = if single && self.data.is_none() { Float::Single } else { Float::Double };
        let float = self.precision.map_or(saved, |name| name.0);
        let symmetric = if float == Float::Single {
            Matrix::into_single_symmetric
        } else {
            Matrix::into_symmetric
        };
        let build = || {
            if self.data.is_some() {
                status.say("building the kernel");
                let samples = |matrix: Matrix, targets| {
                    matrix.into_dense().map(|features| Samples { features, targets })
                };
                let held_out =
                    held_out.map(|data| samples(data.matrix, data.targets)).transpose()?;
                let options = KernelOptions {
                    images,
                    kernel: self.kernel,
                    lengthscale: self.lengthscale,
                    scaling: self.scale,
                    float,
                };
                return Subject::from_data(
                    samples(matrix, targets)?,
                    held_out,
                    options,
                    &Processes { status, memory: self.memory },
                );
            }
            let subject = Subject::new(Problem::with_targets(targets, |target| {
                match (&self.design, &self.gram) {
                    (Some(_), _) => Problem::design(matrix.into_rectangular()?, target),
                    (_, Some(_)) => Problem::gram(symmetric(matrix)?, target),
                    _ => Problem::hessian(symmetric(matrix)?, target),
                }
            })?);
            match held_out {
                Some(data) => subject.with_held_out(data.matrix.into_rectangular()?, data.targets),
                None => Ok(subject),
            }
        };
        // A header of bare numbers would be read back as data.
        let name = |name: &String| {
            if schema.has_classes() && name.parse::<f64>().is_ok() {
                format!("class {name}")
            } else {
                name.clone()
            }
        };
        let mut subject = build().map_err(|error| explain(error, self))?;
        subject.description.notes.splice(..0, notes);
        Ok(Loaded {
            subject,
            target_names: schema.target_names().iter().map(name).collect(),
            dropped,
        })
    }
}

/// Adds the file, and the flag that helps, to an error about the problem's matrix.
pub fn explain(error: sr_analysis::Error, args: &ProblemArgs) -> anyhow::Error {
    use sr_algos::Error::Operator;
    use sr_operator::Error::Memory;
    let sr_analysis::Error::Problem(cause) = &error else { return error.into() };
    let remedy = match *cause {
        Operator(Memory { .. }) if args.memory.is_some() => ", or raise --memory".into(),
        Operator(Memory { .. }) if args.data.is_some() || args.design.is_some() => {
            " with --rows".into()
        }
        sr_algos::Error::Parameter(_) | Operator(sr_operator::Error::Parameter { .. }) => {
            return error.into();
        }
        _ => error.remedy(|name, value| format!("--{name} {value}").trim_end().into()),
    };
    anyhow!(
        "{}{error}{remedy}",
        args.main_file().map_or(String::new(), |path| format!("{}: ", path.display()))
    )
}
