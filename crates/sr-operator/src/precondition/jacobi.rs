//! Jacobi's preconditioner: the matrix's own diagonal.

use crate::operator::block_width;
use crate::vector::largest;
use crate::{ApplyError, Error, Preconditioner};

/// A diagonal `M`.
#[derive(Debug)]
pub struct Jacobi {
    inverse: Vec<f64>,
}

impl Jacobi {
    /// `M` has this diagonal. An entry of 0 counts as the largest.
    pub fn new(mut entries: Vec<f64>) -> Result<Self, Error> {
        Error::check_shape(entries.len(), entries.len())?;
        if let Some(&value) = entries.iter().find(|entry| !(0.0..f64::INFINITY).contains(*entry)) {
            let expected = "at least 0, as in any positive semidefinite matrix";
            return Err(Error::Parameter { name: "a diagonal entry", value, expected });
        }
        let top = Some(largest(&entries)).filter(|top| top.is_normal()).unwrap_or(1.0);
        for entry in &mut entries {
            *entry = if entry.is_normal() { *entry } else { top }.recip();
        }
        Ok(Self { inverse: entries })
    }
}

impl Preconditioner for Jacobi {
    fn size(&self) -> usize {
        self.inverse.len()
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        block_width((self.size(), self.size()), x, y)?;
        crate::diagonal::multiply(&self.inverse, x, y);
        Ok(())
    }

    /// Diagonal scaling scales the rounding errors along with the entries, so it barely magnifies them.
    fn magnification(&self) -> Option<f64> {
        Some(2.0)
    }
}
