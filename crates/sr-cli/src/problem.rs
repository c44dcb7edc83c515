//! The flags that name a problem, and loading it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ArgGroup;
use sr_algos::Problem;
use sr_analysis::{KernelName, KernelOptions, Scaling, Subject};
use sr_io::{read_matrix, read_vector};
use sr_measure::{Discrete, Form};
use sr_operator::Operator;

use crate::options::whole;
use crate::progress::Status;

#[derive(clap::Args)]
#[command(next_help_heading = "Problem (files are IDX, .npy or Matrix Market, and may be gzipped)")]
#[command(group = ArgGroup::new("source").args(["design", "gram", "hessian", "data", "spectrum", "power_law", "demo"]))]
pub struct ProblemArgs {
    /// Least squares with this matrix J: minimise |Jw - y|^2 / 2
    #[arg(long, value_name = "FILE", requires = "target")]
    design: Option<PathBuf>,
    /// Kernel regression with this Gram matrix K: fit Kc = y
    #[arg(long, value_name = "FILE", requires = "target")]
    gram: Option<PathBuf>,
    /// A symmetric positive semidefinite system Hx = b
    #[arg(long, value_name = "FILE", requires = "target")]
    hessian: Option<PathBuf>,
    /// Kernel regression on these samples, one to a row
    #[arg(long, value_name = "FILE", requires = "target")]
    data: Option<PathBuf>,
    /// The vector y or b
    #[arg(long, visible_alias = "rhs", value_name = "FILE", conflicts_with_all = ["spectrum", "power_law", "demo"])]
    target: Option<PathBuf>,
    /// A known spectrum, in two columns: eigenvalue and mass
    #[arg(long, value_name = "FILE")]
    spectrum: Option<PathBuf>,
    /// The diagonal problem with eigenvalues k^-V and masses k^-(ZV+1)
    #[arg(long, value_name = "zeta=Z,nu=V,size=N", value_parser = power_law)]
    power_law: Option<(f64, f64, usize)>,
    /// Generated samples with an indicator target, under the NTK
    #[arg(long)]
    demo: bool,
    /// Add X to the diagonal, or X |w|^2 / 2 to a least-squares loss
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    ridge: Option<f64>,
    /// For --data: ntk, rbf, laplace, matern32, matern52 or linear [default: ntk for images, else rbf]
    #[arg(long, value_name = "NAME")]
    kernel: Option<KernelName>,
    /// For --data: the kernel's lengthscale, after scaling [default: the median distance]
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    lengthscale: Option<f64>,
    /// For --data: standard, rms or none [default: rms for images, else standard]
    #[arg(long, value_name = "NAME")]
    scale: Option<Scaling>,
    /// For --data: use only the first N samples
    #[arg(long, value_name = "N", value_parser = whole::<usize>)]
    rows: Option<usize>,
}

fn power_law(text: &str) -> Result<(f64, f64, usize)> {
    let mut values = [None; 3];
    for setting in text.split(',') {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        let slot = ["zeta", "nu", "size"].iter().position(|known| *known == key.trim());
        let slot =
            slot.with_context(|| format!("{key:?} is unknown; write zeta=1,nu=1.5,size=1e4"))?;
        ensure!(values[slot].replace(value.trim()).is_none(), "{key} is given twice; keep one");
    }
    let [Some(zeta), Some(nu), Some(size)] = values else {
        bail!("give all three, as in zeta=1,nu=1.5,size=1e4")
    };
    let real = |text: &str| text.parse().with_context(|| format!("{text:?} is not a number"));
    Ok((real(zeta)?, real(nu)?, whole(size).map_err(|remedy| anyhow!("size: {remedy}"))?))
}

impl ProblemArgs {
    /// The file of a matrix, with its form.
    fn matrix(&self) -> Option<(&Path, Form)> {
        let forms = [
            (&self.design, Form::Design),
            (&self.gram, Form::Gram),
            (&self.hessian, Form::Hessian),
        ];
        forms.into_iter().find_map(|(path, form)| Some((path.as_deref()?, form)))
    }

    /// Every flag but `--demo`, with its value if it was given.
    pub fn flags(&self) -> Vec<(&'static str, Option<String>)> {
        let mut flags: Vec<_> =
            self.files().map(|(flag, path)| (flag, Some(path.display().to_string()))).collect();
        flags.extend([
            (
                "--power-law",
                self.power_law.map(|(zeta, nu, size)| format!("zeta={zeta},nu={nu},size={size}")),
            ),
            ("--kernel", self.kernel.map(|kernel| kernel.key().into())),
            ("--lengthscale", self.lengthscale.map(|value| format!("{value:?}"))),
            ("--scale", self.scale.map(|scale| scale.key().into())),
            ("--rows", self.rows.map(|rows| rows.to_string())),
            ("--ridge", self.ridge.map(|value| format!("{value:?}"))),
        ]);
        flags
    }

    /// The input files, with their flags.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let files = [
            ("--design", &self.design),
            ("--gram", &self.gram),
            ("--hessian", &self.hessian),
            ("--data", &self.data),
            ("--spectrum", &self.spectrum),
            ("--target", &self.target),
        ];
        files.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
    }

    /// The names of the input files, for the top of a page.
    pub fn source(&self) -> String {
        self.files()
            .map(|(flag, path)| format!("{flag} {}", path.display()))
            .collect::<Vec<_>>()
            .join("  ")
    }

    pub fn is_demo(&self) -> bool {
        self.demo
    }

    /// Whether any of these flags was given.
    pub fn is_given(&self) -> bool {
        self.demo || self.flags().iter().any(|(_, value)| value.is_some())
    }

    pub fn load(&self, status: &Status) -> Result<Subject<'static>> {
        let for_samples = self.kernel.is_some()
            || self.lengthscale.is_some()
            || self.scale.is_some()
            || self.rows.is_some();
        ensure!(
            self.data.is_some() || !for_samples,
            "--kernel, --lengthscale, --scale and --rows apply only to --data; drop them"
        );
        status.say("reading");
        let subject = match (
            self.matrix(),
            &self.data,
            &self.target,
            &self.spectrum,
            self.power_law,
        ) {
            (Some((path, form)), _, Some(target), ..) => self.load_matrix(path, form, target)?,
            (_, Some(path), Some(target), ..) => self.load_samples(path, target, status)?,
            (.., Some(path), _) => load_spectrum(path)?,
            (.., Some((zeta, nu, size))) => Subject::spectrum(
                Discrete::diagonal_problem(zeta, nu, size).context("--power-law")?,
            ),
            _ if self.demo => Subject::demo()?,
            _ => bail!(
                "name a problem with --data, --design, --gram, --hessian, --spectrum or --power-law, or try --demo"
            ),
        };
        Ok(if let Some(ridge) = self.ridge { subject.with_ridge(ridge)? } else { subject })
    }

    fn load_matrix(&self, path: &Path, form: Form, target: &Path) -> Result<Subject<'static>> {
        let matrix = read_matrix(path, None)?.matrix;
        let target = load_target(target, path, matrix.shape().0)?;
        let build = || match form {
            Form::Design => Problem::design(matrix.into_rectangular()?, target),
            Form::Gram => Problem::gram(matrix.into_symmetric()?, target),
            Form::Hessian => Problem::hessian(matrix.into_symmetric()?, target),
        };
        Ok(Subject::new(build().map_err(|error| explain(error.into(), self))?))
    }

    fn load_samples(
        &self,
        path: &Path,
        target: &Path,
        status: &Status,
    ) -> Result<Subject<'static>> {
        ensure!(self.rows != Some(0), "--rows must be at least 1");
        let contents = read_matrix(path, self.rows)?;
        let (available, rows) = (contents.rows_in_file, self.rows.unwrap_or(contents.rows_in_file));
        ensure!(
            rows <= available,
            "{} has {available} rows, fewer than --rows {rows}; lower it or drop it",
            path.display()
        );
        let mut target = load_target(target, path, available)?;
        target.truncate(rows);
        status.say("building the kernel");
        let options = KernelOptions {
            images: contents.images,
            kernel: self.kernel,
            lengthscale: self.lengthscale,
            scaling: self.scale,
        };
        Subject::from_samples(contents.matrix.into_dense()?, target, options)
            .map_err(|error| explain(error, self))
    }
}

fn load_target(path: &Path, matrix: &Path, rows: usize) -> Result<Vec<f64>> {
    let target = read_vector(path)?;
    Problem::check_target(&target, rows)
        .with_context(|| format!("{} as the target of {}", path.display(), matrix.display()))?;
    Ok(target)
}

fn load_spectrum(path: &Path) -> Result<Subject<'static>> {
    let table = read_matrix(path, None)?.matrix.into_dense()?;
    let cols = table.shape().1;
    ensure!(
        cols == 2,
        "{}: a spectrum has two columns, eigenvalue and mass, but this has {cols}",
        path.display()
    );
    let atoms = table.entries().chunks(2).map(|row| (row[0], row[1]));
    Ok(Subject::spectrum(Discrete::new(atoms).with_context(|| path.display().to_string())?))
}

/// Adds the file, and the flag that helps, to an error about the problem's matrix.
pub fn explain(error: sr_analysis::Error, args: &ProblemArgs) -> anyhow::Error {
    use sr_algos::Error::{Indefinite, Operator};
    use sr_operator::Error::{Memory, NotSquare, NotSymmetric};

    let sr_analysis::Error::Problem(cause) = &error else { return error.into() };
    let remedy = match *cause {
        Indefinite { lowest, highest } if -lowest < 1e-6 * highest => {
            format!(
                "; if its entries were rounded, add a ridge such as --ridge {:.0e}",
                -10.0 * lowest
            )
        }
        Indefinite { .. } | Operator(NotSquare { .. } | NotSymmetric { .. }) => {
            "; for least squares with it, pass it as --design".into()
        }
        Operator(Memory { .. }) if args.data.is_some() => " with --rows".into(),
        sr_algos::Error::Parameter(_) | Operator(sr_operator::Error::Parameter { .. }) => {
            return error.into();
        }
        _ => String::new(),
    };
    let path =
        args.matrix().map(|(path, _)| path).or(args.data.as_deref()).or(args.spectrum.as_deref());
    anyhow!("{}{error}{remedy}", path.map_or(String::new(), |path| format!("{}: ", path.display())))
}
