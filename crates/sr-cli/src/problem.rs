//! The flags that name a problem.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ArgGroup;
use sr_analysis::text::CommandLine;
use sr_analysis::{KernelName, LossScale, Normalization, PrecisionName, Setting};

use crate::dialect::DialectArgs;
use crate::options::whole;

#[derive(clap::Args)]
#[command(
    next_help_heading = "Problem (files are tables, LIBSVM, Matrix Market, MATLAB, .npy, .npz or IDX, gzipped or not; - is stdin)"
)]
#[command(group = ArgGroup::new("source").args(["design", "gram", "hessian", "data", "spectrum", "power_law", "demo", "probe"]))]
pub struct ProblemArgs {
    /// Least squares with this matrix J: minimise |Jw - y|^2 / 2
    #[arg(long, value_name = "FILE")]
    pub design: Option<PathBuf>,
    /// Kernel regression with this Gram matrix K: fit Kc = y
    #[arg(long, value_name = "FILE")]
    pub gram: Option<PathBuf>,
    /// A symmetric positive semidefinite system Hx = b
    #[arg(long, value_name = "FILE")]
    pub hessian: Option<PathBuf>,
    /// Kernel regression on these samples, one to a row
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
    /// The vector y or b, or a column for each of several targets
    #[arg(long, visible_alias = "rhs", value_name = "FILE")]
    pub target: Option<PathBuf>,
    /// Take the target from the matrix's own file: a name, a number from 1, or last. Repeat it for several
    #[arg(long, value_name = "NAME", conflicts_with = "target")]
    pub target_column: Vec<String>,
    /// Leave this column out. Repeat it for several
    #[arg(long, value_name = "NAME")]
    pub ignore_column: Vec<String>,
    /// Drop the rows that lack a value
    #[arg(long)]
    pub drop_missing: bool,
    /// The target holds classes: fit a 0/1 column for each
    #[arg(long)]
    pub one_hot: bool,
    /// For --design: fit a constant too, which no ridge penalises. For --data: centre the target under any --scale
    #[arg(long)]
    pub intercept: bool,
    /// The weight of each row's squared error
    #[arg(long, value_name = "FILE", conflicts_with = "hessian")]
    pub weights: Option<PathBuf>,
    /// Take those weights from this column
    #[arg(long, value_name = "NAME", conflicts_with_all = ["weights", "hessian"])]
    pub weight_column: Option<String>,
    /// Held-out rows, laid out as the training file is. For --gram, their kernel with the training samples
    #[arg(long, value_name = "FILE")]
    pub test_data: Option<PathBuf>,
    /// Their targets, unless --test-data has them
    #[arg(long, value_name = "FILE", requires = "test_data")]
    pub test_target: Option<PathBuf>,
    /// Use only the first N of them
    #[arg(long, value_name = "N", requires = "test_data", value_parser = whole::<usize>)]
    pub test_rows: Option<usize>,
    /// A probe from --save-probe, in place of the matrix
    #[arg(long, value_name = "FILE.json")]
    pub probe: Option<PathBuf>,
    /// A known spectrum, in two columns: eigenvalue and mass
    #[arg(long, value_name = "FILE")]
    pub spectrum: Option<PathBuf>,
    /// The diagonal problem with eigenvalues k^-V and masses k^-(ZV+1)
    #[arg(long, value_name = "zeta=Z,nu=V,size=N", value_parser = power_law)]
    pub power_law: Option<(f64, f64, usize)>,
    /// Generated samples with an indicator target, under the NTK
    #[arg(long)]
    pub demo: bool,
    /// Add X to the diagonal, or X |w|^2 / 2 to a least-squares loss. auto chooses it from the data, and held-out by --test-data. analyze takes a list [default: 0, but auto for a solve of --data with no method, goal or steps]
    #[arg(long, value_name = "X,...", value_delimiter = ',', allow_negative_numbers = true)]
    pub ridge: Vec<Setting>,
    /// Type rates and read losses as those of S times the loss, or of the mean squared error
    #[arg(long, value_name = "S|mse", allow_negative_numbers = true)]
    pub loss_scale: Option<LossScale>,
    /// For --data: ntk, rbf, laplace, matern32, matern52 or linear [default: ntk for images, else rbf]
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<KernelName>,
    /// For --data: the kernel's lengthscale, after scaling, or auto or held-out [default: the median distance, but auto where the ridge is by default]
    #[arg(long, value_name = "L", allow_negative_numbers = true)]
    pub lengthscale: Option<Setting>,
    /// For --data: standard, rms or none [default: rms for images, else standard]
    #[arg(long, value_name = "NAME")]
    pub scale: Option<Normalization>,
    /// Store the kernel or the symmetric matrix in single or double precision [default: double, or a matrix's own]
    #[arg(long, value_name = "NAME", conflicts_with = "design")]
    pub precision: Option<PrecisionName>,
    /// The most memory to take, such as 500MB. What does not fit of a kernel is recomputed [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = sr_operator::memory::parse_size)]
    pub memory: Option<f64>,
    /// For --data and --design: use only the first N samples
    #[arg(long, value_name = "N", value_parser = whole::<usize>)]
    pub rows: Option<usize>,
    #[command(flatten)]
    pub dialect: DialectArgs,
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
    /// The input files, with their flags.
    fn files(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let files = [
            ("--design", &self.design),
            ("--gram", &self.gram),
            ("--hessian", &self.hessian),
            ("--data", &self.data),
            ("--spectrum", &self.spectrum),
            ("--probe", &self.probe),
            ("--target", &self.target),
            ("--weights", &self.weights),
            ("--test-data", &self.test_data),
            ("--test-target", &self.test_target),
        ];
        files.into_iter().filter_map(|(flag, path)| Some((flag, path.as_deref()?)))
    }

    /// The file of the matrix, the samples, the spectrum or the probe.
    pub fn main_file(&self) -> Option<&Path> {
        self.files().next().map(|(_, path)| path)
    }

    /// The files that no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        // Standard input may be a file too.
        let file = |path: &Path| {
            if path == Path::new("-") { "/dev/stdin".into() } else { sr_io::file_of(path) }
        };
        self.files().map(|(_, path)| file(path)).collect()
    }

    /// The names of the input files, for the top of a page.
    pub fn source(&self) -> String {
        self.files()
            .map(|(flag, path)| format!("{flag} {}", path.display()))
            .collect::<Vec<_>>()
            .join("  ")
    }

    /// How a line that solves this problem begins. A saved probe cannot be solved.
    pub fn command_line(&self) -> Option<CommandLine> {
        self.probe.is_none().then(|| CommandLine {
            start: self.switches().fold("sr solve".into(), |line, switch| line + " " + switch),
            flags: [
                self.flags(),
                vec![("--loss-scale", self.loss_scale.map(|scale| scale.to_string()))],
            ]
            .concat(),
            has_ridge: !self.ridge.is_empty(),
            has_lengthscale: self.lengthscale.is_some(),
            memory: self.memory,
        })
    }

    /// Every flag that takes a value, but `--ridge`, `--lengthscale` and `--loss-scale`, with that value if it was given.
    fn flags(&self) -> Vec<(&'static str, Option<String>)> {
        let mut flags: Vec<_> =
            self.files().map(|(flag, path)| (flag, Some(path.display().to_string()))).collect();
        flags.extend(self.target_column.iter().map(|name| ("--target-column", Some(name.clone()))));
        flags.extend(self.ignore_column.iter().map(|name| ("--ignore-column", Some(name.clone()))));
        flags.extend([
            (
                "--power-law",
                self.power_law.map(|(zeta, nu, size)| format!("zeta={zeta},nu={nu},size={size}")),
            ),
            ("--kernel", self.kernel.map(|kernel| kernel.key().into())),
            ("--weight-column", self.weight_column.clone()),
            ("--scale", self.scale.map(|scale| scale.key().into())),
            ("--rows", self.rows.map(|rows| rows.to_string())),
            ("--precision", self.precision.map(|name| name.0.to_string())),
            ("--test-rows", self.test_rows.map(|rows| rows.to_string())),
        ]);
        flags.extend(self.dialect.flags());
        flags
    }

    /// The flags without a value that were given.
    fn switches(&self) -> impl Iterator<Item = &'static str> {
        let switches = [
            ("--demo", self.demo),
            ("--drop-missing", self.drop_missing),
            ("--one-hot", self.one_hot),
            ("--intercept", self.intercept),
        ];
        switches
            .into_iter()
            .chain(self.dialect.switches())
            .filter_map(|(flag, given)| given.then_some(flag))
    }

    /// Every flag that was given.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.flags()
            .into_iter()
            .filter_map(|(flag, value)| value.and(Some(flag)))
            .chain(self.switches())
    }

    /// Whether any of these flags was given.
    pub fn is_given(&self) -> bool {
        self.given().next().is_some() || !self.ridge.is_empty() || self.lengthscale.is_some()
    }
}
