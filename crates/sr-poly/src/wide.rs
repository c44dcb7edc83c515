//! Numbers with an exponent of any size, for products that leave the range of `f64` on the way.

use std::ops::Mul;

/// `mantissa · 2^exponent`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wide {
    mantissa: f64,
    exponent: i64,
}

/// `⌊log₂ |x|⌋`, kept within ±1022.
#[inline(always)]
pub(crate) fn exponent_of(x: f64) -> i64 {
    ((x.abs().to_bits() >> 52) as i64 - 1023).clamp(-1022, 1022)
}

/// `2^exponent`, for an exponent within ±1022.
#[inline(always)]
pub(crate) fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Wide {
    /// `x · 2^exponent`.
    #[inline(always)]
    pub fn new(x: f64, exponent: i64) -> Self {
        let own = exponent_of(x);
        Self { mantissa: x * power_of_two(-own), exponent: exponent + own }
    }

    pub fn product(factors: impl Iterator<Item = f64>) -> Self {
        factors.fold(Self::new(1.0, 0), |product, factor| product * Self::new(factor, 0))
    }

    /// The nearest `f64`, which may be 0 or infinite.
    #[inline(always)]
    pub fn rounded(self) -> f64 {
        let exponent = self.exponent.clamp(-2044, 2044);
        self.mantissa * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
    }

    /// Each of some positive numbers over their sum.
    pub fn shares(numbers: &[Self]) -> Vec<f64> {
        let top = numbers.iter().map(|x| x.exponent).max().unwrap_or(0);
        let total: f64 = numbers.iter().map(|&x| (x * Self::new(1.0, -top)).rounded()).sum();
        numbers.iter().map(|&x| (x * Self::new(total.recip(), -top)).rounded()).collect()
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}
