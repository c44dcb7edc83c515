//! Jacobi polynomials and their fast Gauss rule.

use std::f64::consts::PI;

use crate::error::{Error, require};
use crate::{Family, Recurrence, Rule, Schedule};

/// The Jacobi polynomials `Pₙ^(a,b)`, orthogonal on [−1, 1] under `(1 − x)^a (1 + x)^b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jacobi {
    pub(crate) a: f64,
    pub(crate) b: f64,
}

impl Jacobi {
    /// Needs `a, b > −1`.
    pub fn new(a: f64, b: f64) -> Result<Self, Error> {
        let check =
            |name, x: f64| require(name, x, x > -1.0 && x <= 1e6, "above -1 and at most 1e6");
        Ok(Self { a: check("a", a)?, b: check("b", b)? })
    }

    /// The exponent at `x = 1`.
    pub fn a(self) -> f64 {
        self.a
    }

    /// The exponent at `x = −1`.
    pub fn b(self) -> f64 {
        self.b
    }

    fn mirrored(self) -> Self {
        Self { a: self.b, b: self.a }
    }

    /// `Pₙ(x)/Pₙ(1)`. It stays accurate near `x = 1`, and finite where both values overflow.
    pub fn ratio(self, n: usize, x: f64) -> f64 {
        self.ratios(n, [x])[0]
    }

    fn ratios(self, n: usize, points: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let points: Vec<f64> = points.into_iter().map(|x| 0.5 * (1.0 - x)).collect();
        Schedule::jacobi_unit(self).residual(n as u64).values(&points)
    }

    /// `Pₙ(x)`, in the standard normalisation `Pₙ(1) = C(n + a, n)`.
    pub fn value(self, n: usize, x: f64) -> f64 {
        Family::Jacobi(self).value(n, x)
    }

    /// `Pₙ` at each point, from the nearer end of the interval. `at_one` gives the factors of a
    /// family's value at 1.
    pub(crate) fn values(
        self,
        n: usize,
        points: &[f64],
        at_one: impl Fn(Self, f64) -> f64,
    ) -> Vec<f64> {
        let side = |family: Self, negative: bool| {
            let mut values = family
                .ratios(n, points.iter().filter(|&&x| (x < 0.0) == negative).map(|x| x.abs()));
            // The factors are gathered only as far as their product stays in range.
            let mut factor = if negative && n % 2 == 1 { -1.0_f64 } else { 1.0 };
            for k in 1..=n {
                factor *= at_one(family, k as f64);
                if k == n || factor.abs() > 1e290 {
                    values.iter_mut().for_each(|value| *value *= factor);
                    factor = 1.0;
                }
            }
            values.into_iter()
        };
        let mut sides = [side(self, false), side(self.mirrored(), true)];
        points.iter().filter_map(|&x| sides[usize::from(x < 0.0)].next()).collect()
    }

    pub(crate) fn recurrence(self, n: usize) -> Recurrence {
        let Self { a, b } = self;
        Recurrence::from_valid((0..n).map(|k| {
            let (k, s) = (k as f64, 2.0 * k as f64 + a + b);
            // At k = 0 the general forms are 0/0 for a + b = 0 and for a + b = −1.
            let (skew, ratio) =
                if k == 0.0 { (1.0, 1.0) } else { ((a + b) / s, (k + a + b + 1.0) / (s + 1.0)) };
            let square = 4.0 * (k + 1.0) * (k + a + 1.0) * (k + b + 1.0) * ratio / (s + 3.0);
            (skew * (b - a) / (s + 2.0), square.sqrt() / (s + 2.0))
        }))
    }

    /// The Gauss rule in the variable `λ = (1 − x)/2`, for the density `λ^a (1 − λ)^b` on [0, 1].
    ///
    /// For `a` and `b` up to about 10, nodes near 0 and all the weights have full relative accuracy.
    pub fn unit_gauss(self, n: usize) -> Rule {
        self.gauss_by_newton(n).unwrap_or_else(|| {
            let rule = self.mirrored().recurrence(n).gauss();
            Rule { nodes: rule.nodes.iter().map(|x| 0.5 * (1.0 + x)).collect(), ..rule }
        })
    }

    /// Finds each half of the roots from its own end of the interval, where the recurrence is
    /// accurate. Gives up unless it ends with `n` distinct roots.
    fn gauss_by_newton(self, n: usize) -> Option<Rule> {
        let (mut nodes, mut weights) = self.lowest_roots(n, n.div_ceil(2))?;
        let (far_nodes, far_weights) = self.mirrored().lowest_roots(n, n / 2)?;
        let ends: f64 = (1..=n).map(|k| (k as f64 + self.a) / (k as f64 + self.b)).product();
        nodes.extend(far_nodes.iter().rev().map(|x| 1.0 - x));
        weights.extend(far_weights.iter().rev().map(|w| w * ends * ends));
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|w| *w /= total);
        let distinct = nodes.windows(2).all(|x| x[1] - x[0] > 1e-9 * x[1].min(1.0 - x[0]));
        (distinct && weights.iter().all(|w| w.is_normal())).then_some(Rule { nodes, weights })
    }

    /// The `count` roots of degree `n` nearest `λ = 0`, with their weights up to a common factor.
    fn lowest_roots(self, n: usize, count: usize) -> Option<(Vec<f64>, Vec<f64>)> {
        let Self { a, b } = self;
        let frequency = n as f64 + 0.5 * (a + b + 1.0);
        // Gatteschi and Pittaluga's estimate of the k-th root's angle.
        let guess = |k: usize| {
            let angle = (k as f64 + 0.5 * a - 0.25) * PI / frequency;
            let tan = (0.5 * angle).tan();
            let bend =
                ((0.25 - a * a) / tan - (0.25 - b * b) * tan) / (4.0 * frequency * frequency);
            (0.5 * (angle + bend)).sin().powi(2)
        };
        let mut roots: Vec<f64> = (1..=count).map(guess).collect();
        let mut weights = vec![0.0; count];
        let mut open: Vec<usize> = (0..count).collect();
        let schedule = Schedule::jacobi_unit(self);
        for _ in 0..12 {
            let points: Vec<f64> = open.iter().map(|&i| roots[i]).collect();
            let mut slopes = schedule.residual(n as u64).slopes(&points).into_iter();
            open.retain(|&i| {
                let (value, slope) = slopes.next().unwrap_or_default();
                let (x, step) = (roots[i], -value / slope);
                // Jacobi's differential equation gives p″/p′ near a root. With it the step is
                // third order, and the slope follows the root without another evaluation.
                let bend = ((a + b + 2.0) * x - a - 1.0) / (x * (1.0 - x));
                roots[i] = x + step - 0.5 * bend * step * step;
                let slope = slope * (1.0 + bend * step);
                weights[i] = 1.0 / (roots[i] * (1.0 - roots[i]) * slope * slope);
                let settled = step.abs() * frequency <= 1e-8 * (x * (1.0 - x)).sqrt();
                !settled
            });
            if open.is_empty() {
                return Some((roots, weights));
            }
        }
        None
    }
}
