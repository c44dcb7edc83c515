//! The vectors that the matrix and the preconditioner read and write, with one slot for each run.

use sr_operator::memory::{self, Buffer};

use super::methods::Vectors;
use crate::problem::Matrix;
use crate::{Error, Problem};

pub(super) struct Blocks<'a> {
    problem: &'a Problem<'a>,
    rows: usize,
    cols: usize,
    /// The fields of [`Vectors`]. Those that the problem has no use for are empty.
    input: Buffer,
    image: Buffer,
    misfit: Buffer,
    gradient: Buffer,
    search: Buffer,
    weighted: Buffer,
    sums: Vec<[f64; 3]>,
}

impl<'a> Blocks<'a> {
    pub fn new(problem: &'a Problem<'a>, slots: usize) -> Result<Self, Error> {
        let ((rows, cols), form) = (problem.operator().shape(), problem.form());
        let preconditioned = problem.preconditioner.is_some();
        let numbers = 4 * (rows + cols) + if preconditioned { 3 * cols } else { 0 };
        memory::check("the run", 8.0 * (numbers * slots) as f64)?;
        let zeros = |len: usize, needed: bool| Buffer::zeros(slots, len * usize::from(needed));
        Ok(Self {
            problem,
            rows,
            cols,
            input: zeros(cols, true)?,
            image: zeros(rows, true)?,
            misfit: zeros(rows, true)?,
            gradient: zeros(cols, form.is_factored())?,
            search: zeros(cols, preconditioned)?,
            weighted: zeros(cols, preconditioned && form.loss_is_residual())?,
            sums: vec![[0.0; 3]; slots],
        })
    }

    pub fn vectors(&mut self, slot: usize) -> Vectors<'_> {
        let [short, long] = [self.cols, self.rows].map(|len| slot * len..(slot + 1) * len);
        Vectors {
            input: &mut self.input[short.clone()],
            image: &mut self.image[long.clone()],
            misfit: &mut self.misfit[long],
            gradient: self.gradient.get_mut(short.clone()),
            search: self.search.get_mut(short.clone()),
            weighted: self.weighted.get_mut(short),
            sums: self.sums[slot],
        }
    }

    /// Sets the images of the first `slots` inputs, and their sums if they are to be `measured`.
    pub fn multiply(&mut self, slots: usize, measured: bool) -> Result<(), Error> {
        let (input, image) =
            (&self.input[..slots * self.cols], &mut self.image[..slots * self.rows]);
        let matrix = self.problem.operator();
        if measured {
            matrix.apply_and_measure(input, image, &mut self.sums[..slots])
        } else {
            matrix.apply(input, image)
        }
        .map_err(Error::Apply)
    }

    /// In the design form, sets the gradients from the misfits.
    pub fn multiply_back(&mut self, slots: usize) -> Result<(), Error> {
        let Matrix::Design(matrix) = &self.problem.matrix else { return Ok(()) };
        let gradient = &mut self.gradient[..slots * self.cols];
        matrix.apply_transpose(&self.misfit[..slots * self.rows], gradient).map_err(Error::Apply)
    }

    /// In the design form, subtracts the inputs' images from the misfits, and sets the gradients from the new misfits.
    pub fn descend(&mut self, slots: usize) -> Result<(), Error> {
        let Matrix::Design(matrix) = &self.problem.matrix else { return Ok(()) };
        let [short, long] = [self.cols, self.rows].map(|len| ..slots * len);
        let (image, misfit) = (&mut self.image[long], &mut self.misfit[long]);
        matrix
            .descend(&self.input[short], image, misfit, &mut self.gradient[short])
            .map_err(Error::Apply)
    }

    /// Under a preconditioner, sets the search directions from the descents.
    pub fn precondition_descents(&mut self, slots: usize) -> Result<(), Error> {
        let descents = if self.gradient.is_empty() { &self.misfit } else { &self.gradient };
        self.problem.precondition(&descents[..slots * self.cols], &mut self.search)
    }

    /// In the gram form under a preconditioner, sets the weighted images.
    pub fn precondition_images(&mut self, slots: usize) -> Result<(), Error> {
        if self.weighted.is_empty() {
            return Ok(());
        }
        self.problem.precondition(&self.image[..slots * self.cols], &mut self.weighted)
    }

    pub fn move_slot(&mut self, from: usize, to: usize) {
        for (block, len) in [
            (&mut self.input, self.cols),
            (&mut self.misfit, self.rows),
            (&mut self.gradient, self.cols),
            (&mut self.search, self.cols),
        ] {
            if from != to && !block.is_empty() {
                block.copy_within(from * len..(from + 1) * len, to * len);
            }
        }
    }
}
