//! Eigenvalues of a symmetric tridiagonal matrix, with the first entry of each eigenvector.
//!
//! A Gauss rule needs only that one row, which takes O(n) memory and O(n²) time, where a general
//! eigensolver takes O(n²) and O(n³).

/// Returns ascending eigenvalues, each with the square of its unit eigenvector's first entry.
/// `off[i]` couples rows `i` and `i + 1`. Eigenvalues are right to a few ulps of the matrix's norm.
pub(crate) fn eigen(diagonal: &[f64], off: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let n = diagonal.len();
    if n == 0 {
        return (Vec::new(), Vec::new());
    }
    let off = &off[..n - 1];
    let norm = diagonal.iter().chain(off).fold(f64::MIN_POSITIVE, |m, x| m.max(x.abs()));
    let mut d: Vec<f64> = diagonal.iter().map(|x| x / norm).collect();
    let mut e: Vec<f64> = off.iter().map(|x| x / norm).collect();
    let mut row = vec![0.0; n];
    row[0] = 1.0;

    // Lanczos matrices are large at the top and small at the bottom. Chasing downwards and
    // deflating at the bottom keeps their small eigenvalues accurate.
    let mut last = n - 1;
    while last > 0 {
        let negligible = |i: usize| {
            let scale = d[i].abs() + d[i + 1].abs() + f64::EPSILON;
            e[i].abs() <= 0.5 * f64::EPSILON * scale
        };
        let first = (0..last).rev().find(|&i| negligible(i)).map_or(0, |i| i + 1);
        if first == last {
            last -= 1;
        } else {
            qr_step(&mut d[first..=last], &mut e[first..last], &mut row[first..=last]);
        }
    }

    let mut pairs: Vec<_> = d.iter().zip(&row).map(|(x, z)| (x * norm, z * z)).collect();
    pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
    pairs.into_iter().unzip()
}

/// One implicit QR step with Wilkinson's shift, which always converges, on an unreduced block.
fn qr_step(d: &mut [f64], e: &mut [f64], row: &mut [f64]) {
    let last = e.len();
    let half_gap = (d[last - 1] - d[last]) / (2.0 * e[last - 1]);
    let shift = d[last] - e[last - 1] / (half_gap + half_gap.hypot(1.0).copysign(half_gap));

    let (mut sin, mut cos, mut carried, mut lead) = (1.0, 1.0, 0.0, d[0] - shift);
    for i in 0..last {
        let (bulge, kept) = (sin * e[i], cos * e[i]);
        let radius = (bulge * bulge + lead * lead).sqrt();
        if i > 0 {
            e[i - 1] = radius;
        }
        if radius == 0.0 {
            // The bulge underflowed: the block has split here.
            d[i] -= carried;
            return;
        }
        (sin, cos) = (bulge / radius, lead / radius);
        let here = d[i] - carried;
        let mixed = (d[i + 1] - here) * sin + 2.0 * cos * kept;
        carried = sin * mixed;
        d[i] = here + carried;
        lead = cos * mixed - kept;
        (row[i], row[i + 1]) = (cos * row[i] + sin * row[i + 1], cos * row[i + 1] - sin * row[i]);
    }
    d[last] -= carried;
    e[last - 1] = lead;
}
