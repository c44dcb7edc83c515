//! The exact model: a term for every pair of modes, coupled by the rows' fourth moments.

use sr_operator::faer::Mat;

use super::{Couplings, Scaled, Source, Term, add_squares};

/// The index pairs `a ≤ b < count`. The last is `[count − 1, count − 1]`.
fn pairs(count: usize) -> Vec<[usize; 2]> {
    (0..count).flat_map(|b| (0..=b).map(move |a| [a, b])).collect()
}

/// How often a pair appears in a sum over both of its indices.
fn times([a, b]: [usize; 2]) -> f64 {
    if a == b { 1.0 } else { 2.0 }
}

pub(super) fn couplings(scaled: &Scaled) -> Couplings {
    let (live, mut null): (Vec<usize>, Vec<usize>) =
        (0..scaled.eigenvalues.len()).partition(|&mode| scaled.eigenvalues[mode] > 0.0);
    null.retain(|_| scaled.has_null_term);
    // The part of the targets in the null space is one more amplitude of the mean residual.
    let (rank, of_modes, of_parts) = (live.len(), pairs(live.len()), pairs(live.len() + 1));
    let value = |a: usize| live.get(a).map_or(0.0, |&mode| scaled.eigenvalues[mode]);
    let coefficients =
        Mat::from_fn(rank, scaled.targets.ncols(), |a, t| scaled.coefficients[(live[a], t)]);
    let overlaps = &coefficients * coefficients.transpose();
    let term = |&[a, b]: &[usize; 2]| Term {
        eigenvalues: [value(a), value(b)],
        count: f64::from(a == b),
        held_out: times([a, b]) * scaled.held_out(live[a], live[b]),
    };
    let null_term = (!null.is_empty()).then(|| Term {
        eigenvalues: [0.0; 2],
        count: null.len() as f64,
        held_out: null.iter().map(|&mode| scaled.held_out(mode, mode)).sum(),
    });
    let terms: Vec<Term> = of_modes.iter().map(term).chain(null_term).collect();
    let count = terms.len();

    let ([mut feedback, mut forcing], _) =
        scaled.inner_products([count, of_parts.len()], |all, targets| {
            let rows = all.nrows();
            let modes = Mat::from_fn(rows, rank, |row, a| all[(row, live[a])]);
            let rest = targets - &modes * &coefficients;
            let along = &rest * coefficients.transpose();
            let mut products = Mat::from_fn(rows, count, |row, term| {
                of_modes.get(term).map_or(0.0, |&[a, b]| modes[(row, a)] * modes[(row, b)])
            });
            for &mode in &null {
                add_squares(
                    products.col_as_slice_mut(count - 1),
                    (null.len() as f64).recip(),
                    all.col_as_slice(mode),
                );
            }
            let parts = Mat::from_fn(rows, of_parts.len(), |row, source| match of_parts[source] {
                [a, _] if a == rank => rest.row(row).squared_norm_l2(),
                [a, b] if b == rank => 2.0 * modes[(row, a)] * along[(row, a)],
                [a, b] => times([a, b]) * products[(row, source)] * overlaps[(a, b)],
            });
            [products, parts]
        });
    let rows = scaled.targets.nrows() as f64;
    for (term, &[a, b]) in of_modes.iter().enumerate() {
        feedback.col_mut(term).iter_mut().for_each(|entry| *entry *= times([a, b]));
        feedback[(term, term)] -= rows.recip();
        forcing[(term, term)] -= overlaps[(a, b)] / rows;
    }
    let mass = |a: usize| {
        if a < rank { overlaps[(a, a)] } else { (1.0 - coefficients.squared_norm_l2()).max(0.0) }
    };
    if let Some(modes) = null_term.map(|term| term.count) {
        forcing[(count - 1, of_parts.len() - 1)] -= mass(rank) / (modes * rows);
    }
    let source = |&[a, b]: &[usize; 2]| Source {
        eigenvalues: [value(a), value(b)],
        mass: if a == b { mass(a) } else { 0.0 },
    };
    Couplings {
        terms,
        sources: of_parts.iter().map(source).collect(),
        feedback,
        forcing,
        rows: None,
        is_exact: true,
    }
}
