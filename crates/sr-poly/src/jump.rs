//! Constant rates: `pₙ` in O(log n) operations, by squaring the matrix of one step.

use crate::pair::{Argument, Pair};
use crate::{Rates, Update};

/// The arithmetic that squaring needs, over reals or pairs.
pub(crate) trait Algebra: Copy {
    type Number: Copy;
    fn argument(self) -> Self::Number;
    fn real(x: f64) -> Self::Number;
    fn real_part(x: Self::Number) -> f64;
    fn sum(x: Self::Number, y: Self::Number) -> Self::Number;
    fn product(self, x: Self::Number, y: Self::Number) -> Self::Number;
}

impl Algebra for f64 {
    type Number = f64;
    fn argument(self) -> f64 {
        self
    }
    fn real(x: f64) -> f64 {
        x
    }
    fn real_part(x: f64) -> f64 {
        x
    }
    fn sum(x: f64, y: f64) -> f64 {
        x + y
    }
    fn product(self, x: f64, y: f64) -> f64 {
        x * y
    }
}

impl Algebra for Argument {
    type Number = Pair;
    fn argument(self) -> Pair {
        self.at
    }
    fn real(x: f64) -> Pair {
        (x, 0.0)
    }
    fn real_part(x: Pair) -> f64 {
        x.0
    }
    fn sum(x: Pair, y: Pair) -> Pair {
        (x.0 + y.0, x.1 + y.1)
    }
    fn product(self, x: Pair, y: Pair) -> Pair {
        self.times(x, y)
    }
}

/// `pₙ` at one argument.
pub(crate) fn jump<A: Algebra>(update: Update, rates: Rates, mut steps: u64, at: A) -> A::Number {
    let (add, mul, real) = (A::sum, |x, y| at.product(x, y), A::real);
    // One step maps (p, d) to (p + d′, d′), with d′ = push·p + keep·d.
    let push = mul(real(-rates.alpha), at.argument());
    let keep = if update.is_nesterov() {
        mul(real(rates.beta), add(real(1.0), push))
    } else {
        real(rates.beta)
    };
    // The matrix is held as `identity`·I + [[a, b], [c, d]]. Keeping I apart preserves a tiny αλ,
    // and folding it in once the corner has moved preserves a tiny p.
    let (mut a, mut b, mut c, mut d) = (push, keep, push, add(keep, real(-1.0)));
    let mut identity = 1.0;
    let (mut p, mut step) = (real(1.0), real(0.0));
    while steps > 0 {
        if identity == 1.0 && A::real_part(a).abs() > 0.5 {
            (a, d, identity) = (add(a, real(1.0)), add(d, real(1.0)), 0.0);
        }
        if steps & 1 == 1 {
            let row = |own, x, y| add(mul(real(identity), own), add(mul(x, p), mul(y, step)));
            (p, step) = (row(p, a, b), row(step, c, d));
        }
        let twice = real(2.0 * identity);
        let (cross, trace) = (mul(b, c), add(add(a, d), twice));
        (a, d) = (add(mul(a, add(a, twice)), cross), add(mul(d, add(d, twice)), cross));
        (b, c) = (mul(b, trace), mul(c, trace));
        steps >>= 1;
    }
    p
}
