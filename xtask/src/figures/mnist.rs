//! MNIST, scaled as in the paper.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use sr_algos::Problem;
use sr_operator::{Dense, Kernel, Operator, vector};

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
        let (mut train, mut test) = (self.raw("train", rows)?, self.raw("t10k", usize::MAX)?);
        let mean = train.images.center();
        test.images
            .entries_mut()
            .chunks_mut(mean.len())
            .for_each(|row| vector::add_scaled(row, -1.0, &mean));
        let factor = (train.images.shape().0 as f64).sqrt() / vector::norm(train.images.entries());
        [&mut train, &mut test]
            .into_iter()
            .for_each(|part| vector::scale(part.images.entries_mut(), factor));
        Ok([train, test])
    }

    /// Regression of the digit on the image, under the NTK.
    pub fn kernel_problem(&self, rows: usize) -> Result<Problem<'static>> {
        let [Digits { images, labels }, _] = self.scaled(rows)?;
        Ok(Problem::gram(Kernel::Ntk.gram(images)?, labels)?)
    }
}
