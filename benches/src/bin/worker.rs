//! Our side of the speed table, and faer's. `peers/compare.py` starts one for each job.
//!
//! It sets the job up, then runs it once for each line on standard input, and prints the seconds and a
//! few numbers of the answer.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use faer::matrix_free::IdentityPrecond;
use faer::matrix_free::conjugate_gradient::{
    CgParams, conjugate_gradient, conjugate_gradient_scratch,
};
use faer::sparse::{SparseRowMat, Triplet};
use faer::{Mat, Par, dyn_stack};
use sr_algos::{Method, Problem, Settings, solve};
use sr_benches::{poisson, poisson_entries};
use sr_measure::{Discrete, Goal};
use sr_operator::{Dense, Float, Kernel, Operator, Symmetric, vector};
use sr_poly::{Family, Jacobi, Schedule};

const SIZE: usize = 10_000;
const SIDE: u32 = 1000;
const STEPS: u64 = 100;

/// The same numbers as `waves` in `peers/parts.py`.
fn waves(len: usize) -> Vec<f64> {
    (0..len).map(|i| ((i * i % 10_007) as f64).sin()).collect()
}

/// Answers each line with the time of `job`, over `count`, and what `answer` makes of its result.
fn serve<T>(
    count: u64,
    mut job: impl FnMut() -> Result<T>,
    answer: impl Fn(T) -> Vec<f64>,
) -> Result<()> {
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        let result = job()?;
        let seconds = start.elapsed().as_secs_f64() / count as f64;
        println!("[{seconds:e}, {:?}]", answer(result));
    }
    Ok(())
}

fn ends(vector: Vec<f64>) -> Vec<f64> {
    vec![vector[0], vector[vector.len() - 1], vector::norm(&vector)]
}

fn image(matrix: &dyn Operator, x: &[f64]) -> Result<Vec<f64>> {
    let mut y = vec![0.0; x.len()];
    matrix.apply(x, &mut y).map_err(|error| anyhow!(error))?;
    Ok(y)
}

fn products(float: Float, width: usize) -> Result<()> {
    let (entry, x) = (|i: usize, j: usize| 1.0 / (1 + i + j) as f64, waves(SIZE * width));
    let matrix = if float.is_single() {
        let entries: Vec<f32> =
            (0..SIZE * SIZE).map(|at| entry(at / SIZE, at % SIZE) as f32).collect();
        Symmetric::from_entries((SIZE, SIZE), &entries, float)?
    } else {
        Symmetric::from_fn(SIZE, entry)?
    };

    serve(
        20,
        || (1..20).try_for_each(|_| image(&matrix, &x).map(drop)).and(image(&matrix, &x)),
        ends,
    )
}

fn kernel(folder: &Path) -> Result<()> {
    let mut images = sr_io::read_matrix(&folder.join("train-images-idx3-ubyte.gz"), Some(SIZE))?
        .matrix
        .into_dense()?;
    let means =
        sr_operator::RowChange::means(&images, None).map_err(|error| anyhow::anyhow!(error))?;
    images
        .entries_mut()
        .chunks_mut(means.len())
        .for_each(|row| sr_operator::vector::add_scaled(row, -1.0, &means));
    let factor = (SIZE as f64).sqrt() / vector::norm(images.entries());
    vector::scale(images.entries_mut(), factor);
    let build = || {
        let mut copy = Dense::zeros(SIZE, images.shape().1)?;
        copy.entries_mut().copy_from_slice(images.entries());
        Ok(Kernel::Ntk.gram(copy)?)
    };
    serve(1, build, |matrix| image(&matrix, &waves(SIZE)).map_or(Vec::new(), ends))
}

fn steps(problem: &Problem) -> Result<()> {
    let settings = Settings { goal: Goal::Residual(0.0), steps: STEPS, history: false };
    serve(STEPS, || Ok(solve(problem, &Method::Cg, settings)?.solution), ends)
}

fn faer_steps(target: &[f64]) -> Result<()> {
    let triplets: Vec<_> = poisson_entries(SIDE)
        .into_iter()
        .map(|(row, col, value)| Triplet::new(row, col, value))
        .collect();
    let (size, par) = (target.len(), Par::rayon(0));
    let matrix = SparseRowMat::<u32, f64>::try_new_from_triplets(size, size, &triplets)?;
    let (rhs, identity) = (Mat::from_fn(size, 1, |i, _| target[i]), IdentityPrecond { dim: size });
    let mut memory =
        dyn_stack::MemBuffer::new(conjugate_gradient_scratch(identity, matrix.as_ref(), 1, par));
    let run = || {
        let (mut x, stack) = (Mat::zeros(size, 1), dyn_stack::MemStack::new(&mut memory));
        let params = CgParams { max_iters: STEPS as usize, ..CgParams::default() };
        // It reports the end of its steps as an error.
        let _ = conjugate_gradient(
            x.as_mut(),
            identity,
            matrix.as_ref(),
            rhs.as_ref(),
            params,
            |_| {},
            par,
            stack,
        );
        Ok(x.col_as_slice(0).to_vec())
    };
    serve(STEPS, run, ends)
}

/// Sums 400 MB in eight streams, with nothing else to do.
fn bandwidth() -> Result<()> {
    let numbers = Dense::from_fn(8, 6_250_008, |_, _| 1.0)?;
    let sum = || {
        vector::fused([], std::array::from_fn::<_, 8, _>(|row| numbers.row(row)), |[], x| {
            ([], [x.iter().sum()])
        })[0]
    };
    serve(20, || Ok((0..20).map(|_| black_box(sum())).collect()), ends)
}

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (target, family) = (|| waves((SIDE * SIDE) as usize), Jacobi::new(1.0, 0.0)?);
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bandwidth"] => bandwidth(),
        ["kernel", folder] => kernel(folder.as_ref()),
        ["product"] => products(Float::Double, 1),
        ["single"] => products(Float::Single, 1),
        ["block"] => products(Float::Double, 10),
        ["cg"] => steps(&Problem::hessian(poisson(SIDE), target())?),
        ["faer"] => faer_steps(&target()),
        ["cgls"] => steps(&Problem::design(poisson(SIDE), target())?),
        ["curve"] => {
            let (measure, schedule) = (
                Discrete::diagonal_problem(1.0, 1.5, 1_000_000)?,
                Schedule::jacobi(family, 2.0, 1.0)?,
            );
            serve(
                1,
                || Ok(measure.loss_curve(&schedule, 10_000)),
                |curve| vec![curve[100], curve[10_000]],
            )
        }
        ["rule"] => serve(
            1,
            || Ok(Family::Jacobi(family).gauss(10_000)),
            |rule| vec![rule.nodes[7], rule.weights[5000]],
        ),
        _ => bail!("no such job; run `cargo xtask bench`"),
    }
}
