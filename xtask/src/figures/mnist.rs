//! MNIST, scaled as in the paper.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sr_algos::Problem;
use sr_analysis::{Builder, Input, Normalization, Rows, Samples, ThisProcess};
use sr_operator::Dense;

pub const WHERE: &str = "It needs --mnist DIR, a folder with the four gzipped IDX files of the MNIST \
    database, from http://yann.lecun.com/exdb/mnist/ or a mirror.";

pub struct Mnist(PathBuf);

/// Images, one to a row, and their digits.
pub struct Digits {
    pub images: Dense,
    pub labels: Vec<f64>,
}

impl Mnist {
    pub fn new(folder: PathBuf) -> Result<Self> {
        let path = folder.join("train-images-idx3-ubyte.gz");
        ensure!(path.is_file(), "{} does not exist. {WHERE}", path.display());
        Ok(Self(folder))
    }

    /// The first `rows` images of the part `train` or `t10k`, or all if there are no more.
    pub fn raw(&self, part: &str, rows: usize) -> Result<Digits> {
        let images =
            sr_io::read_matrix(&self.0.join(format!("{part}-images-idx3-ubyte.gz")), Some(rows))?;
        let mut labels = sr_io::read_vector(&self.0.join(format!("{part}-labels-idx1-ubyte.gz")))?;
        ensure!(
            labels.len() == images.rows_in_file,
            "the {part} files differ in length; copy them again"
        );
        ensure!(
            labels.iter().all(|label| (0.0..10.0).contains(label)),
            "a {part} label is no digit; copy the files again"
        );
        labels.truncate(rows);
        Ok(Digits { images: images.matrix.into_dense()?, labels })
    }

    /// Training and test images, less the mean training image, over the root mean square norm.
    pub fn scaled(&self, rows: usize) -> Result<[Digits; 2]> {
        let (train, mut test) = (self.raw("train", rows)?, self.raw("t10k", usize::MAX)?);
        let mut samples = Samples { features: train.images, targets: Vec::new(), weights: None };
        Normalization::Rms.apply(&mut samples, Some(&mut test.images))?;
        Ok([Digits { images: samples.features, labels: train.labels }, test])
    }

    /// Regression of the digit on the image, as `sr --data` makes it: scaled so, and under the NTK.
    pub fn kernel_problem(&self, rows: usize) -> Result<Problem<'static>> {
        let Digits { images, labels } = self.raw("train", rows)?;
        let train = (images, vec![labels]);
        let input = Input::Matrix {
            rows: Rows::Samples,
            train,
            held_out: None,
            rounding: f64::EPSILON,
            weights: None,
            lacks_constant: false,
            images: true,
        };
        Builder::default()
            .build(input, &ThisProcess)?
            .into_problem()
            .context("a kernel is a matrix")
    }
}
