//! The approximate model, for any rank: a term for each band of eigenvalues, coupled through the rows' leverages.
//!
//! It drops the covariances between modes. A band's source is what the squared residual of each row loses when that
//! band is fitted, after all those above it.

use std::collections::BTreeMap;

use sr_operator::faer::Mat;
use sr_operator::vector::add_scaled;

use super::{Couplings, Rows, Scaled, Source, Term, add_squares};
use crate::forecast::batch::Modes;

/// Sets how rows are subsampled: sorted by norm, the k-th row represents `k / DETAIL` rows, and at least itself.
const DETAIL: usize = 48;

/// Bands are 10% wide at the top, where stability is decided, and a factor of 2 wide five decades down.
fn band_of(eigenvalue: f64, top: f64) -> u32 {
    (20.0 * (0.5 * (top / eigenvalue).ln()).ln_1p()) as u32
}

/// Sums over the modes in a band.
#[derive(Clone, Default)]
struct Band {
    modes: Vec<usize>,
    /// The zeroth, first and second moments of the eigenvalues.
    moments: [f64; 3],
    /// The zeroth and first moments of the targets' measure.
    masses: [f64; 2],
}

impl Band {
    /// Groups modes, given as (eigenvalue, count, mass), into bands from the top down. The last may be the null space.
    fn all(modes: impl Iterator<Item = (f64, f64, f64)> + Clone) -> Vec<Self> {
        let (top, mut bands) =
            (modes.clone().fold(0.0, |top, mode| mode.0.max(top)), BTreeMap::new());
        for (mode, (value, count, mass)) in modes.enumerate() {
            let band: &mut Self = bands.entry(band_of(value, top)).or_default();
            band.modes.push(mode);
            add_scaled(&mut band.moments, count, &[1.0, value, value * value]);
            add_scaled(&mut band.masses, mass, &[1.0, value]);
        }
        bands.into_values().collect()
    }

    /// Replaces the band by one eigenvalue and a count that keep its first and second moments. Both matter: a mode's
    /// noise loss grows in proportion to its eigenvalue squared, and settles in proportion to the eigenvalue.
    fn term(&self, has_null_term: bool) -> Option<Term> {
        let [count, first, second] = self.moments;
        if second > 0.0 {
            let value = second / first;
            Some(Term { eigenvalues: [value; 2], count: first / value, held_out: 0.0 })
        } else {
            (has_null_term && count > 0.0).then(|| Term { count, ..Term::default() })
        }
    }

    fn source(&self) -> Option<Source> {
        let [mass, first] = self.masses;
        (mass > 0.0).then(|| Source { eigenvalues: [first / mass; 2], mass })
    }
}

/// The bands that have a term, and those that have a source.
struct Layout {
    bands: Vec<Band>,
    terms: Vec<(usize, Term)>,
    sources: Vec<(usize, Source)>,
}

impl Layout {
    fn new(bands: Vec<Band>, has_null_term: bool) -> Self {
        let listed = || bands.iter().enumerate();
        let terms = listed().filter_map(|(i, band)| Some((i, band.term(has_null_term)?))).collect();
        let sources = listed().filter_map(|(i, band)| Some((i, band.source()?))).collect();
        Self { bands, terms, sources }
    }

    /// Adds `share` times each mode's own squared residual to its noise.
    fn finish(
        self,
        mut feedback: Mat<f64>,
        mut forcing: Mat<f64>,
        share: f64,
        rows: Option<Rows>,
    ) -> Couplings {
        for (term, &(band, _)) in self.terms.iter().enumerate() {
            feedback[(term, term)] += share;
            if let Some(source) = self.sources.iter().position(|source| source.0 == band) {
                forcing[(term, source)] +=
                    share * self.sources[source].1.mass / self.bands[band].moments[0].max(1.0);
            }
        }
        Couplings {
            terms: self.terms.into_iter().map(|term| term.1).collect(),
            sources: self.sources.into_iter().map(|source| source.1).collect(),
            feedback,
            forcing,
            rows,
            is_exact: false,
        }
    }
}

/// The couplings of `(eigenvalue, mass)` pairs under Gaussian samples, where a mode's noise is the whole squared
/// residual plus that mode's own squared residual.
pub(super) fn gaussian(atoms: impl Iterator<Item = (f64, f64)>, has_null_term: bool) -> Couplings {
    let modes: Vec<_> = atoms.map(|(value, mass)| (value, 1.0, mass)).collect();
    let layout = Layout::new(Band::all(modes.into_iter()), has_null_term);
    let (terms, sources) = (&layout.terms, &layout.sources);
    let feedback = Mat::from_fn(terms.len(), terms.len(), |_, term| terms[term].1.count);
    let forcing = Mat::from_fn(terms.len(), sources.len(), |_, source| sources[source].1.mass);
    layout.finish(feedback, forcing, 1.0, None)
}

pub(super) fn couplings(scaled: &Scaled) -> Couplings {
    let Scaled { eigenvalues, coefficients, .. } = scaled;
    let (counts, rows) = (&scaled.modes.counts, scaled.targets.nrows());
    let mode =
        |mode: usize| (eigenvalues[mode], counts[mode], coefficients.row(mode).squared_norm_l2());
    let mut layout = Layout::new(Band::all((0..eigenvalues.len()).map(mode)), scaled.has_null_term);
    for (band, term) in &mut layout.terms {
        let counted = layout.bands[*band].modes.iter().filter(|&&mode| counts[mode] > 0.0);
        term.held_out = counted.map(|&mode| counts[mode] * scaled.held_out(mode, mode)).sum();
    }
    // The part of the targets that the modes do not span lies in the null space, and is the last source.
    layout.sources.retain(|source| source.1.eigenvalues[0] > 0.0);
    let fitted = layout.sources.len();
    let left = 1.0 - layout.sources.iter().map(|source| source.1.mass).sum::<f64>();
    let null = layout
        .terms
        .iter()
        .find(|term| term.1.eigenvalues[0] == 0.0)
        .map_or(usize::MAX, |term| term.0);
    layout.sources.push((null, Source { eigenvalues: [0.0; 2], mass: left.max(0.0) }));

    let Layout { bands, terms, sources } = &layout;
    // The mean over a band's modes of their squares in each row.
    let leverages = |vectors: &Mat<f64>| {
        let mut table = Mat::zeros(vectors.nrows(), terms.len());
        for (term, &(band, _)) in terms.iter().enumerate() {
            for &mode in bands[band].modes.iter().filter(|&&mode| counts[mode] > 0.0) {
                let share = counts[mode] / bands[band].moments[0];
                add_squares(table.col_as_slice_mut(term), share, vectors.col_as_slice(mode));
            }
        }
        table
    };
    let ([mut feedback, forcing], diagonal) =
        scaled.inner_products([terms.len(), sources.len()], |vectors, mut residual| {
            let mut table = Mat::zeros(vectors.nrows(), sources.len());
            for (source, &(band, _)) in sources.iter().enumerate() {
                for t in 0..residual.ncols() {
                    let (own, sums) =
                        (residual.col_as_slice_mut(t), table.col_as_slice_mut(source));
                    add_squares(sums, 1.0, own);
                    if source < fitted {
                        for &mode in
                            bands[band].modes.iter().filter(|&&mode| coefficients[(mode, t)] != 0.0)
                        {
                            add_scaled(own, -coefficients[(mode, t)], vectors.col_as_slice(mode));
                        }
                        add_squares(sums, -1.0, own);
                    }
                }
            }
            [leverages(vectors), table]
        });
    let by_count = |table: &mut Mat<f64>| {
        for (column, (_, term)) in table.col_iter_mut().zip(terms) {
            column.iter_mut().for_each(|entry| *entry *= term.count);
        }
    };
    by_count(&mut feedback);

    let (chosen, weights) = representatives(&diagonal);
    let basis = scaled.modes.basis();
    let gathered = Mat::from_fn(chosen.len(), basis.ncols(), |row, col| basis[(chosen[row], col)]);
    let mut leverages = leverages(&Modes::vectors(gathered.as_ref(), scaled.modes.rotation()));
    by_count(&mut leverages);
    layout.finish(feedback, forcing, -(rows as f64).recip(), Some(Rows { leverages, weights }))
}

/// Subsamples the rows in descending order of `norms`: all of the first ones, and then the middle row of each of a
/// series of growing groups. Returns the rows, and the size of the group that each represents.
fn representatives(norms: &[f64]) -> (Vec<usize>, Vec<f64>) {
    let mut order: Vec<usize> = (0..norms.len()).collect();
    order.sort_by(|&x, &y| norms[y].total_cmp(&norms[x]));
    let (mut chosen, mut first) = (Vec::new(), 0);
    while first < order.len() {
        let len = (first / DETAIL).clamp(1, order.len() - first);
        chosen.push((order[first + len / 2], len as f64));
        first += len;
    }
    chosen.into_iter().unzip()
}
