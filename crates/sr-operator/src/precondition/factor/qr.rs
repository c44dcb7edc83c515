//! Householder QR, from faer's reflections.
//!
//! faer's own `qr_in_place` skips a column once what is left of it is below 16ε times the number of rows.
//! On a tall design that loses singular values from 1e-11 down.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::{
    apply_block_householder_on_the_left_in_place_scratch as scratch,
    apply_block_householder_on_the_left_in_place_with_conj as reflect,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as reflect_back,
    make_householder_in_place, upgrade_householder_factor,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::dense::gemm::parallelism;
use crate::parallel::{stretch, stretches, threads};

/// Columns that are reflected together.
const PANEL: usize = 64;

/// Leaves `R` above the diagonal of a tall panel, its reflections below, and their block factor in `factor`.
fn factorise_panel(panel: MatMut<f64>, mut factor: MatMut<f64>, par: Par, stack: &mut MemStack) {
    let (mut panel, width) = (panel, factor.ncols());
    if width == 1 {
        let (head, tail) = panel.col_mut(0).split_at_row_mut(1);
        factor[(0, 0)] = make_householder_in_place(head.get_mut(0), tail).tau;
        return;
    }
    let half = width.next_power_of_two() / 2;
    let (mut left, mut right) = panel.rb_mut().split_at_col_mut(half);
    let (mut first, _, _, second) = factor.rb_mut().split_at_mut(half, half);
    factorise_panel(left.rb_mut(), first.rb_mut(), par, stack);
    reflect_back(left.rb(), first.rb(), Conj::No, right.rb_mut(), par, stack);
    factorise_panel(right.get_mut(half.., ..), second, par, stack);
    upgrade_householder_factor(factor, panel.rb(), width, half, par);
}

/// Householder QR of a tall matrix in place, a panel at a time. Returns the block factor of each panel.
fn factorise(mut matrix: MatMut<f64>, par: Par) -> Vec<Mat<f64>> {
    let (rows, cols) = matrix.shape();
    let mut memory = MemBuffer::new(scratch::<f64>(rows, PANEL, cols));
    let panel = |span: Range<usize>| {
        let (stack, mut factor) = (MemStack::new(&mut memory), Mat::zeros(span.len(), span.len()));
        let rest = matrix.rb_mut().get_mut(span.start.., span.start..);
        let (mut panel, right) = rest.split_at_col_mut(span.len());
        factorise_panel(panel.rb_mut(), factor.as_mut(), par, stack);
        reflect_back(panel.rb(), factor.as_ref(), Conj::No, right, par, stack);
        factor
    };
    stretches(0..cols, PANEL).map(panel).collect()
}

fn upper(matrix: MatRef<f64>) -> Mat<f64> {
    let size = matrix.ncols();
    Mat::from_fn(size, size, |row, col| if row <= col { matrix[(row, col)] } else { 0.0 })
}

/// The `R` of a matrix that is never held whole: `fill(rows, zeros)` writes some of its rows.
pub fn triangular_factor(
    (rows, cols): (usize, usize),
    fill: impl Fn(Range<usize>, MatMut<f64>) + Sync,
) -> Mat<f64> {
    let height = (4 * cols).max(2048);
    let parts = threads(rows * cols).min(rows.div_ceil(height));
    let par = if parts > 1 { Par::Seq } else { parallelism(rows * cols * cols) };
    let part = |part: usize| {
        let absorb = |above: Option<Mat<f64>>, span: Range<usize>| {
            let top = above.as_ref().map_or(0, Mat::nrows);
            let mut block = Mat::zeros((top + span.len()).max(cols), cols);
            above.iter().for_each(|above| block.get_mut(..top, ..).copy_from(above));
            fill(span.clone(), block.get_mut(top..top + span.len(), ..));
            factorise(block.as_mut(), par);
            Some(upper(block.as_ref()))
        };
        stretches(stretch(rows, parts, part), height).fold(None, absorb)
    };
    let mut triangles: Vec<Mat<f64>> = (0..parts).into_par_iter().filter_map(part).collect();
    if triangles.len() == 1 {
        return triangles.swap_remove(0);
    }
    let mut stacked = Mat::from_fn(triangles.len() * cols, cols, |row, col| {
        triangles[row / cols][(row % cols, col)]
    });
    factorise(stacked.as_mut(), parallelism(cols.pow(3)));
    upper(stacked.as_ref())
}

/// `Q` and `R` of a tall matrix. The largest rows go first, which keeps each row accurate at its own scale.
pub(super) fn orthonormalise(matrix: MatRef<f64>) -> (Mat<f64>, Mat<f64>) {
    let (rows, cols) = matrix.shape();
    let mut sizes = vec![0.0_f64; rows];
    for column in matrix.col_iter() {
        sizes.iter_mut().zip(column.iter()).for_each(|(size, entry)| *size = size.max(entry.abs()));
    }
    let mut order: Vec<usize> = (0..rows).collect();
    order.sort_by(|&x, &y| sizes[y].total_cmp(&sizes[x]));
    let mut sorted = Mat::from_fn(rows, cols, |row, col| matrix[(order[row], col)]);
    let par = parallelism(rows * cols * cols);
    let factors = factorise(sorted.as_mut(), par);

    let mut basis = Mat::identity(rows, cols);
    let mut memory = MemBuffer::new(scratch::<f64>(rows, PANEL, cols));
    for (index, factor) in factors.iter().enumerate().rev() {
        let (start, stack) = (index * PANEL, MemStack::new(&mut memory));
        let panel = sorted.get(start.., start..start + factor.ncols());
        reflect(panel, factor.as_ref(), Conj::No, basis.get_mut(start.., start..), par, stack);
    }
    // The reflections are no longer needed, so `Q` takes their place, with its rows back in order.
    let triangle = upper(sorted.as_ref());
    for col in 0..cols {
        let column = sorted.col_as_slice_mut(col);
        order.iter().zip(basis.col_as_slice(col)).for_each(|(&row, &entry)| column[row] = entry);
    }
    (sorted, triangle)
}
