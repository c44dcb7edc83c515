//! Mini-batch forecasts, against every possible run of small problems and the mean of real runs of larger ones.

mod common;

use std::ops::ControlFlow;

use common::{dot, gaussian, rng};
use sr_algos::{Batch, BatchRun, HeldOutLoss, Modes, NoiseModel, Population, Problem, Sampling};
use sr_measure::Discrete;
use sr_operator::{Dense, Diagonal, FnOperator, Operator, Sparse, Symmetric, Transposed};
use sr_poly::{Decay, Rates, Schedule, Training, Update};

type Matrix = Vec<Vec<f64>>;

fn independent(size: usize) -> Batch {
    Batch { size, sampling: Sampling::Independent }
}

fn shuffled(size: usize) -> Batch {
    Batch { size, sampling: Sampling::Shuffle }
}

fn dense(rows: &Matrix) -> Dense {
    Dense::new(rows.len(), rows[0].len(), rows.concat()).unwrap()
}

fn products(left: &Matrix, right: &Matrix) -> Matrix {
    left.iter().map(|x| right.iter().map(|y| dot(x, y)).collect()).collect()
}

fn model_of(modes: &Modes, exact: &Modes) -> NoiseModel {
    let measure = exact.measure().unwrap();
    let floor = measure.atoms().filter(|atom| atom.0 == 0.0).map(|atom| 0.5 * atom.1).sum();
    NoiseModel::new(modes, &measure, floor).unwrap()
}

fn model(problem: &Problem) -> NoiseModel {
    let modes = Modes::exact(problem, 1, None).unwrap();
    model_of(&modes, &modes)
}

fn losses(model: &NoiseModel, schedule: &Schedule, batch: Batch, steps: usize) -> Vec<f64> {
    model.walk(schedule, batch).take(steps).map(|expected| expected.loss()).collect()
}

/// The mean loss of seeded runs after every `stride` steps.
fn mean_of_runs(
    problem: &Problem,
    population: Population,
    schedule: &Schedule,
    batch: Batch,
    [runs, stride, count]: [usize; 3],
) -> Vec<f64> {
    let mut means = vec![0.0; count];
    for seed in 0..runs as u64 {
        let mut run = BatchRun::new(problem, population, schedule, batch, None, seed).unwrap();
        for mean in &mut means {
            (0..stride).for_each(|_| run.step().unwrap());
            *mean += run.records(run.iterate()).unwrap()[0].loss / runs as f64;
        }
    }
    means
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], floor: f64, tolerance: f64) {
    let is_close =
        |(got, want): (&f64, &f64)| (got - want).abs() <= tolerance * (want - floor).abs();
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(is_close),
        "{got:?} against {want:?}"
    );
}

fn four_rows() -> (Matrix, Vec<f64>) {
    (
        vec![vec![1.0, 0.0], vec![1.0, 1.0], vec![0.0, 2.0], vec![1.0, -1.0]],
        vec![1.0, 2.0, 0.0, 1.0],
    )
}

#[test]
fn the_case_that_can_be_enumerated() {
    const INDEPENDENT: [f64; 4] = [2.275, 1.51071666667, 0.952560722222, 0.615938279630];
    const SHUFFLED: [f64; 4] = [2.275, 1.3517, 0.79027925, 0.448144690833];
    const FULL: [f64; 4] = [2.2175, 1.37765, 0.78818237, 0.46376028];
    let (rows, target) = four_rows();
    let problem = Problem::design(dense(&rows), target).unwrap();
    let (model, schedule) =
        (model(&problem), Schedule::constant(Update::HeavyBall, 0.05, 0.5).unwrap());
    assert!(model.is_exact());
    assert_close(&losses(&model, &schedule, independent(2), 4), &INDEPENDENT, 0.0, 1e-11);
    assert_close(&losses(&model, &schedule, shuffled(4), 4), &FULL, 0.0, 1e-8);
    // Shuffling is modelled, and not exact. Ignoring it would be 37% off.
    assert_close(&losses(&model, &schedule, shuffled(2), 4), &SHUFFLED, 0.0, 0.1);
    for (batch, want) in [(independent(2), INDEPENDENT), (shuffled(2), SHUFFLED)] {
        assert_close(
            &mean_of_runs(&problem, model.population(), &schedule, batch, [20_000, 1, 4]),
            &want,
            0.0,
            0.01,
        );
    }
}

/// Textbook steps on every sequence of batches of two.
struct Enumeration<'a> {
    /// A design, or a Gram matrix.
    rows: &'a Matrix,
    is_gram: bool,
    target: &'a [f64],
    held_out: (&'a Matrix, &'a [f64]),
    ridge: f64,
    update: Update,
}

impl Enumeration<'_> {
    /// The mean of the training and the held-out loss after the remaining `rates`.
    fn mean(&self, w: &[f64], v: &[f64], rates: &[Rates]) -> [f64; 2] {
        let Some((&Rates { alpha, beta }, rest)) = rates.split_first() else {
            let misfit = |i: usize| {
                dot(&self.rows[i], w) - self.target[i]
                    + if self.is_gram { self.ridge * w[i] } else { 0.0 }
            };
            let penalty = if self.is_gram { 0.0 } else { self.ridge * dot(w, w) };
            let errors = self
                .held_out
                .0
                .iter()
                .zip(self.held_out.1)
                .map(|(row, y)| (dot(row, w) - y).powi(2));
            return [
                (0..self.rows.len()).map(|i| misfit(i).powi(2)).sum::<f64>() + penalty,
                errors.sum(),
            ]
            .map(|sum| 0.5 * sum);
        };
        let lead = if self.update == Update::Nesterov { beta } else { 0.0 };
        let point: Vec<f64> = w.iter().zip(v).map(|(w, v)| w + lead * v).collect();
        let batches: Vec<[usize; 2]> =
            (0..self.rows.len()).flat_map(|i| (0..i).map(move |j| [i, j])).collect();
        let mut means = [0.0; 2];
        for batch in &batches {
            let mut g: Vec<f64> = point.iter().map(|w| self.ridge * w).collect();
            for &i in batch {
                let misfit =
                    0.5 * self.rows.len() as f64 * (dot(&self.rows[i], &point) - self.target[i]);
                (0..g.len()).for_each(|k| {
                    g[k] += misfit * if self.is_gram { f64::from(k == i) } else { self.rows[i][k] }
                });
            }
            let step = |k: usize| match self.update {
                Update::HeavyBall | Update::Nesterov => {
                    (w[k] + beta * v[k] - alpha * g[k], beta * v[k] - alpha * g[k])
                }
                Update::Sgd => (w[k] - alpha * (beta * v[k] + g[k]), beta * v[k] + g[k]),
                Update::SgdNesterov => {
                    (w[k] - alpha * (g[k] + beta * (beta * v[k] + g[k])), beta * v[k] + g[k])
                }
            };
            let (w, v): (Vec<f64>, Vec<f64>) = (0..w.len()).map(step).unzip();
            let below = self.mean(&w, &v, rest);
            means = [0, 1].map(|i| means[i] + below[i] / batches.len() as f64);
        }
        means
    }
}

#[test]
fn the_recursion_is_exact_for_every_rule_form_and_ridge() {
    let rng = &mut rng(1);
    let mut random = |rows, cols| -> Matrix {
        (0..rows).map(|_| (0..cols).map(|_| gaussian(rng)).collect()).collect()
    };
    let rates = [(0.03, 0.7), (0.0, 0.4), (0.06, 0.9), (0.02, 0.5)]
        .map(|(alpha, beta)| Rates { alpha, beta });
    for (cols, is_gram, ridge) in
        [(3, false, 0.0), (3, false, 0.7), (7, false, 0.7), (3, true, 0.0), (3, true, 0.7)]
    {
        let (features, tests, targets, wanted) =
            (random(5, cols), random(4, cols), random(2, 5), random(2, 4));
        let (rows, tests) = if is_gram {
            (products(&features, &features), products(&tests, &features))
        } else {
            (features, tests)
        };
        let build = |target| {
            if is_gram {
                Problem::gram(dense(&rows), target)
            } else {
                Problem::design(dense(&rows), target)
            }
        };
        let problem =
            Problem::with_targets(targets.clone(), build).unwrap().with_ridge(ridge).unwrap();
        let modes = Modes::exact(&problem, 1, Some(&dense(&tests))).unwrap();
        let (model, held_out) =
            (model_of(&modes, &modes), HeldOutLoss::new(&modes, &wanted).unwrap());
        for update in Update::ALL {
            let mean = |t: usize| {
                let (zeros, held_out) = (vec![0.0; rows[0].len()], (&tests, &wanted[t][..]));
                Enumeration { rows: &rows, is_gram, target: &targets[t], held_out, ridge, update }
                    .mean(&zeros, &zeros, &rates)
            };
            let schedule = Schedule::finite(update, rates.into()).unwrap();
            let last = model.walk(&schedule, independent(2)).nth(3).unwrap();
            let got = [last.loss(), held_out.at(&schedule, 4) + last.held_out_noise];
            assert_close(&got, &[0, 1].map(|i| mean(0)[i] + mean(1)[i]), 0.0, 1e-10);
        }
    }
}

#[test]
fn a_run_is_the_same_however_the_matrix_is_held() {
    let rng = &mut rng(2);
    let rows: Matrix = (0..30).map(|_| (0..6).map(|_| gaussian(rng)).collect()).collect();
    let targets: Matrix = (0..2).map(|_| (0..30).map(|_| gaussian(rng)).collect()).collect();
    let kernel = products(&rows, &rows);
    let sparse = |rows: &Matrix| {
        let entries = (0..30).flat_map(|row| {
            rows[row].iter().enumerate().map(move |(col, &value)| (row as u32, col as u32, value))
        });
        Sparse::new(30, rows[0].len(), entries.collect()).unwrap()
    };
    let by_columns = Transposed(Dense::from_fn(6, 30, |col, row| rows[row][col]).unwrap());
    let (stored, schedule) =
        (dense(&kernel), Schedule::constant(Update::Nesterov, 0.003, 0.6).unwrap());
    let end = |first: Result<Problem, sr_algos::Error>| {
        let problem = Problem::with_targets(targets.clone(), |_| first).unwrap();
        let problem = problem.with_ridge(0.5).unwrap();
        let mut run = BatchRun::new(
            &problem,
            Population::of(&problem, 1).unwrap(),
            &schedule,
            shuffled(7),
            None,
            3,
        )
        .unwrap();
        (0..20).for_each(|_| run.step().unwrap());
        run.iterate().to_vec()
    };
    let y = || targets[0].clone();
    let weights = end(Problem::design(dense(&rows), y()));
    assert_close(&end(Problem::design(sparse(&rows), y())), &weights, 0.0, 1e-9);
    assert_close(&end(Problem::design(&by_columns, y())), &weights, 0.0, 1e-9);
    let product = |x: &[f64], y: &mut [f64]| stored.apply(x, y).unwrap();
    let all = [
        end(Problem::gram(Symmetric::from_dense(&stored).unwrap(), y())),
        end(Problem::gram(sparse(&kernel), y())),
        end(Problem::gram(FnOperator::new(30, 30, product), y())),
    ];
    for coefficients in all {
        let weight = |c: &[f64], col: usize| (0..30).map(|row| rows[row][col] * c[row]).sum();
        let implied: Vec<f64> =
            coefficients.chunks(30).flat_map(|c| (0..6).map(move |col| weight(c, col))).collect();
        assert_close(&implied, &weights, 0.0, 1e-9);
    }
}

/// Too many features for the exact recursion, with rows of uneven norms and noisy targets.
fn uneven(rows: usize, cols: usize, spread: f64) -> Problem<'static> {
    let rng = &mut rng(4);
    let row = |_| {
        let norm = (spread * gaussian(rng)).exp();
        (1..=cols).map(|col| norm * gaussian(rng) / (col as f64).powf(0.6)).collect()
    };
    let matrix: Matrix = (0..rows).map(row).collect();
    let target = matrix.iter().map(|row| row.iter().sum::<f64>() + gaussian(rng)).collect();
    Problem::design(dense(&matrix), target).unwrap()
}

#[test]
fn bands_and_ritz_vectors_follow_real_runs() {
    let problem = uneven(400, 120, 0.3);
    let exact = Modes::exact(&problem, 1, None).unwrap();
    let free =
        Modes::matrix_free(
            &problem,
            1,
            None,
            (Modes::STEPS, 0),
            &mut |_| ControlFlow::Continue(()),
        )
        .unwrap();
    let models = [model_of(&exact, &exact), model_of(&free, &exact)];
    for (batch, beta, decay) in
        [(independent(20), 0.0, Decay::None), (shuffled(20), 0.9, Decay::Cosine)]
    {
        let alpha = 0.5 * models[0].largest_stable_rate(Update::Sgd, beta, batch);
        let schedule = Schedule::training(
            Update::Sgd,
            Rates { alpha, beta },
            Training { warmup: 10, decay, steps: Some(200) },
        )
        .unwrap();
        let real = mean_of_runs(&problem, models[0].population(), &schedule, batch, [300, 40, 5]);
        for model in &models {
            let forecast: Vec<f64> =
                losses(model, &schedule, batch, 200).into_iter().skip(39).step_by(40).collect();
            assert!(!model.is_exact());
            assert_close(&forecast, &real, model.floor(), 0.1);
        }
    }
}

#[test]
fn the_stable_rate_is_where_the_exact_loss_starts_to_grow() {
    let model = model(&uneven(60, 4, 1.0));
    for (update, beta, size) in
        [(Update::HeavyBall, 0.0, 1), (Update::HeavyBall, 0.9, 5), (Update::SgdNesterov, 0.7, 20)]
    {
        let growth = |share: f64| {
            let schedule = Schedule::constant(
                update,
                share * model.largest_stable_rate(update, beta, independent(size)),
                beta,
            )
            .unwrap();
            let losses = losses(&model, &schedule, independent(size), 20_000);
            losses[19_999] / losses[9_999]
        };
        assert!(growth(0.99) < 1.01 && growth(1.01) > 10.0, "{update:?}");
    }
}

#[test]
fn the_stable_rate_allows_for_a_row_that_feeds_itself() {
    // Orthogonal rows share no noise. A row of squared norm k is stable while a visit shrinks its residual.
    let norms: Vec<f64> = (1..=200).map(|row| 1.0 + 0.001 * f64::from(row)).collect();
    let problem = Problem::gram(Diagonal::new(norms).unwrap(), vec![1.0; 200]).unwrap();
    let limit = model(&problem).largest_stable_rate(Update::HeavyBall, 0.0, independent(4));
    assert_close(&[limit], &[2.0 * 4.0 / (200.0 * 1.2)], 0.0, 0.1);

    // Seventeen faint columns push a problem past the exact recursion, and change nothing else.
    let few = uneven(300, 8, 1.0);
    let (matrix, rng) = (few.operator().stored().unwrap().dense().unwrap(), &mut rng(5));
    let wider =
        Dense::from_fn(
            300,
            25,
            |row, col| if col < 8 { matrix[(row, col)] } else { 1e-4 * gaussian(rng) },
        )
        .unwrap();
    let (exact, banded) =
        (model(&few), model(&Problem::design(wider, few.target().to_vec()).unwrap()));
    for (beta, size) in [(0.0, 1), (0.0, 32), (0.9, 8)] {
        let [got, want] = [&banded, &exact]
            .map(|model| model.largest_stable_rate(Update::HeavyBall, beta, independent(size)));
        assert_close(&[got], &[want], 0.0, 0.2);
    }
}

#[test]
fn floors_and_plain_runs_agree_with_the_steps() {
    for problem in
        [uneven(90, 5, 0.5), uneven(90, 5, 0.5).with_ridge(20.0).unwrap(), uneven(200, 30, 0.3)]
    {
        let model = model(&problem);
        for (update, batch) in [
            (Update::Nesterov, independent(10)),
            (Update::SgdNesterov, independent(3)),
            (Update::HeavyBall, shuffled(10)),
        ] {
            let rates =
                Rates { alpha: 0.4 * model.largest_stable_rate(update, 0.8, batch), beta: 0.8 };
            let last = model
                .walk(&Schedule::constant(update, rates.alpha, 0.8).unwrap(), batch)
                .nth(17_999)
                .unwrap();
            assert_close(
                &[model.noise_floor(update, rates, batch).unwrap()],
                &[last.loss() - model.floor()],
                0.0,
                0.02,
            );
        }
        let share = model.floor_share() + 0.01 * (1.0 - model.floor_share());
        let plain = model.plain_run(4, share);
        let walked = model
            .walk(&Schedule::gradient_descent(plain.lr.unwrap()).unwrap(), independent(4))
            .position(|next| next.loss() <= share * model.initial_loss());
        assert_close(&[plain.steps.unwrap() as f64], &[walked.unwrap() as f64 + 1.0], 0.0, 0.05);
    }
}

#[test]
fn a_known_spectrum_has_gaussian_batches() {
    let atoms: Vec<(f64, f64)> = (1..=300)
        .map(|k| (f64::from(k).powf(-1.2), f64::from(k).powf(-2.0)))
        .chain([(0.0, 0.1)])
        .collect();
    let model = NoiseModel::gaussian(&Discrete::new(atoms.clone()).unwrap(), 0.0).unwrap();
    let alpha = 0.5 * model.largest_stable_rate(Update::HeavyBall, 0.0, independent(3));
    let schedule = Schedule::gradient_descent(alpha).unwrap();
    let (mut squares, mut exact): (Vec<f64>, _) =
        (atoms.iter().map(|atom| atom.1).collect(), Vec::new());
    for _ in 0..3000 {
        let total: f64 = squares.iter().sum();
        for (square, (value, _)) in squares.iter_mut().zip(&atoms) {
            *square = (1.0 - alpha * value).powi(2) * *square
                + (alpha * value).powi(2) * (total + *square) / 3.0;
        }
        exact.push(0.5 * squares.iter().sum::<f64>());
    }
    assert_close(&losses(&model, &schedule, independent(3), 3000), &exact, 0.05, 0.01);

    let (values, target) = atoms.iter().map(|&(value, mass)| (value, mass.sqrt())).unzip();
    let problem = Problem::gram(Diagonal::new(values).unwrap(), target).unwrap();
    let real =
        mean_of_runs(&problem, Population::Gaussian, &schedule, independent(3), [2000, 10, 2]);
    assert_close(&real, &[exact[9], exact[19]], 0.05, 0.1);
}

#[test]
fn the_designed_schedule_beats_the_usual_ones_in_real_runs() {
    let problem = uneven(400, 30, 0.3);
    let (model, batch) = (model(&problem), shuffled(20));
    let real = |schedule: &Schedule| {
        mean_of_runs(&problem, model.population(), schedule, batch, [30, 200, 1])[0]
    };
    let tuned = real(&model.tuned_schedule(batch, 200).unwrap().0);
    for beta in [0.0, 0.5, 0.9] {
        for share in [0.7, 0.5, 0.25, 0.1, 0.03] {
            for decay in [Decay::None, Decay::Linear, Decay::Cosine] {
                let peak = Rates {
                    alpha: share * model.largest_stable_rate(Update::Sgd, beta, batch),
                    beta,
                };
                let usual = Schedule::training(
                    Update::Sgd,
                    peak,
                    Training { warmup: 0, decay, steps: Some(200) },
                )
                .unwrap();
                assert!(tuned <= real(&usual), "{beta} {share} {decay:?}");
            }
        }
    }
}

#[test]
fn the_designed_schedule_holds_where_momentum_resonates_with_a_short_epoch() {
    let problem = uneven(60, 150, 0.0);
    let model = model(&problem);
    for size in [30, 15] {
        let (schedule, forecast) = model.tuned_schedule(shuffled(size), 400).unwrap();
        let real =
            mean_of_runs(&problem, model.population(), &schedule, shuffled(size), [20, 400, 1])[0];
        assert!(
            real < 1.25 * forecast && real < 1e-3 * model.initial_loss(),
            "{real} against {forecast}"
        );
    }
}
