//! The probe of a sum of measures.

use sr_poly::Recurrence;

use super::{Probe, rounding};
use crate::Error;

impl Probe {
    /// The probe of the sum of `parts`: probes that share `λ_max`, each with a factor for its mass.
    ///
    /// Their Radau rules together match as many of the sum's moments as the shortest probe matches of its own.
    pub(crate) fn sum<'a>(
        parts: impl Iterator<Item = (&'a Probe, f64)> + Clone,
    ) -> Result<Self, Error> {
        let most = |value: fn(&Probe) -> f64| {
            parts.clone().fold(0.0_f64, |most, (part, _)| most.max(value(part)))
        };
        let (lambda_max, noise) = (most(|part| part.lambda_max), most(|part| part.noise));
        let mass: f64 = parts.clone().map(|(part, factor)| factor * part.mass).sum();
        let shares = |(part, factor): (&'a Probe, f64)| {
            part.stand_in_rule()
                .shares()
                .map(move |(x, share)| (x, share * (factor * part.mass / mass)))
        };
        let mut atoms: Vec<(f64, f64)> =
            parts.clone().flat_map(shares).filter(|atom| atom.1 > 0.0).collect();
        atoms.sort_by(|x, y| y.0.total_cmp(&x.0));
        // Each part finds the same eigenvalue with its own rounding.
        atoms.dedup_by(|next, kept| {
            let same = kept.0 - next.0 <= noise;
            if same {
                kept.1 += next.1;
                kept.0 += (next.0 - kept.0) * (next.1 / kept.1);
            }
            same
        });
        let terms = match parts.map(|(part, _)| part.exact_steps()).min() {
            Some(u64::MAX) | None => atoms.len(),
            // With a term for every atom, the sum would wrongly count as complete.
            Some(known) => (known as usize).min(atoms.len().saturating_sub(1)),
        };
        let recurrence = Recurrence::of_atoms(atoms, terms);
        let recurrence =
            Recurrence::new(recurrence.terms().map(|(a, c)| (a * lambda_max, c * lambda_max)))?;
        Self::with_precision(
            &recurrence,
            mass,
            lambda_max,
            3.0 * noise / rounding::noise_factor(terms),
        )
    }
}
