//! Constant rates: `pₙ` in O(log n) operations, by squaring the matrix of one step.

use pulp::{Simd, WithSimd};

use crate::pair::{Argument, Pair};
use crate::{Rates, Update};

/// A point at which a polynomial is evaluated: a real number, or one with two components.
pub(crate) trait Point: Copy {
    type Value: Copy;
    const IS_REAL: bool;
    /// Its two components, and the `κ` and `τ` of its algebra.
    fn parts(self) -> [f64; 4];
    fn value(pair: Pair) -> Self::Value;
}

impl Point for f64 {
    type Value = f64;
    const IS_REAL: bool = true;

    fn parts(self) -> [f64; 4] {
        [self, 0.0, 0.0, 0.0]
    }

    fn value(pair: Pair) -> f64 {
        pair.0
    }
}

impl Point for Argument {
    type Value = Pair;
    const IS_REAL: bool = false;

    fn parts(self) -> [f64; 4] {
        [self.at.0, self.at.1, self.kappa, self.tau]
    }

    fn value(pair: Pair) -> Pair {
        pair
    }
}

/// `pₙ` at each point.
pub(crate) fn jump<P: Point>(update: Update, rates: Rates, steps: u64, at: &[P]) -> Vec<P::Value> {
    pulp::Arch::new().dispatch(Jump { update, rates, steps, at })
}

struct Jump<'a, P> {
    update: Update,
    rates: Rates,
    steps: u64,
    at: &'a [P],
}

/// The arithmetic of a vector of points. That of reals leaves the second component alone.
#[derive(Clone, Copy)]
struct Lanes<S: Simd> {
    simd: S,
    is_real: bool,
    kappa: S::f64s,
    tau: S::f64s,
}

type Number<S> = (<S as Simd>::f64s, <S as Simd>::f64s);

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn real(self, x: f64) -> Number<S> {
        (self.simd.splat_f64s(x), self.simd.splat_f64s(0.0))
    }

    #[inline(always)]
    fn add(self, x: Number<S>, y: Number<S>) -> Number<S> {
        (
            self.simd.add_f64s(x.0, y.0),
            if self.is_real { x.1 } else { self.simd.add_f64s(x.1, y.1) },
        )
    }

    /// As [`Argument::times`].
    #[inline(always)]
    fn mul(self, x: Number<S>, y: Number<S>) -> Number<S> {
        let Self { simd: s, kappa, tau, .. } = self;
        if self.is_real {
            return (s.mul_f64s(x.0, y.0), x.1);
        }
        let square = s.mul_f64s(x.1, y.1);
        let cross = s.add_f64s(s.mul_f64s(x.0, y.1), s.mul_f64s(x.1, y.0));
        (
            s.add_f64s(s.mul_f64s(x.0, y.0), s.mul_f64s(kappa, square)),
            s.add_f64s(cross, s.mul_f64s(tau, square)),
        )
    }

    /// `identity·own + x·p + y·d`.
    #[inline(always)]
    fn row(self, [identity, own, x, p, y, d]: [Number<S>; 6]) -> Number<S> {
        self.add(self.mul(identity, own), self.add(self.mul(x, p), self.mul(y, d)))
    }

    #[inline(always)]
    fn power(self, update: Update, rates: Rates, mut steps: u64, at: Number<S>) -> Number<S> {
        let (simd, zero) = (self.simd, self.simd.splat_f64s(0.0));
        // One step maps (p, d) to (p + d′, d′), with d′ = push·p + keep·d.
        let push = self.mul(self.real(-rates.alpha), at);
        let keep = if update.is_nesterov() {
            self.mul(self.real(rates.beta), self.add(self.real(1.0), push))
        } else {
            self.real(rates.beta)
        };
        // The matrix is held as `identity`·I + [[a, b], [c, d]]. Keeping I apart preserves a tiny αλ,
        // and folding it in once the corner has moved preserves a tiny p.
        let (mut a, mut b, mut c, mut d) = (push, keep, push, self.add(keep, self.real(-1.0)));
        let (mut identity, mut p, mut step) = (self.real(1.0), self.real(1.0), self.real(0.0));
        while steps > 0 {
            let has_moved = simd.greater_than_f64s(simd.abs_f64s(a.0), simd.splat_f64s(0.5));
            let folded = simd.select_f64s(has_moved, identity.0, zero);
            (a.0, d.0) = (simd.add_f64s(a.0, folded), simd.add_f64s(d.0, folded));
            identity.0 = simd.sub_f64s(identity.0, folded);
            if steps & 1 == 1 {
                (p, step) = (
                    self.row([identity, p, a, p, b, step]),
                    self.row([identity, step, c, p, d, step]),
                );
            }
            let (twice, cross) = (self.add(identity, identity), self.mul(b, c));
            let trace = self.add(self.add(a, d), twice);
            a = self.add(self.mul(a, self.add(a, twice)), cross);
            d = self.add(self.mul(d, self.add(d, twice)), cross);
            (b, c) = (self.mul(b, trace), self.mul(c, trace));
            steps >>= 1;
        }
        p
    }
}

impl<P: Point> WithSimd for Jump<'_, P> {
    type Output = Vec<P::Value>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut values = Vec::with_capacity(self.at.len());
        for points in self.at.chunks(S::F64_LANES) {
            let mut parts = [simd.splat_f64s(0.0); 4];
            let numbers: &mut [f64] = pulp::bytemuck::cast_slice_mut(&mut parts);
            for (lane, point) in points.iter().enumerate() {
                for (i, part) in point.parts().into_iter().enumerate() {
                    numbers[i * S::F64_LANES + lane] = part;
                }
            }
            let lanes = Lanes { simd, is_real: P::IS_REAL, kappa: parts[2], tau: parts[3] };
            let (u, v) = lanes.power(self.update, self.rates, self.steps, (parts[0], parts[1]));
            let both = [u, v];
            let (u, v) = pulp::bytemuck::cast_slice::<_, f64>(&both).split_at(S::F64_LANES);
            values.extend((0..points.len()).map(|lane| P::value((u[lane], v[lane]))));
        }
        values
    }
}
