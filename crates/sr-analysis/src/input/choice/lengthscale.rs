//! The search for a kernel's lengthscale.

use crate::Error;

/// The search stays within this many halvings and doublings of its start.
const REACH: [i32; 2] = [-10, 6];
/// It halves until the score is this much worse than the best. On the way, it may cross lengthscales that are
/// too long to see any signal, where the score is level.
const WORSE: f64 = 0.02;
/// It doubles while that gains this much. A smooth target gains a little for ever.
const BETTER: f64 = 0.002;

/// The lengthscale with the least `score`, from a walk by factors of 2 and a parabola through the best three.
pub(crate) fn choose_lengthscale(
    start: f64,
    mut score: impl FnMut(f64) -> Result<f64, Error>,
) -> Result<f64, Error> {
    let length = |power: f64| start * power.exp2();
    // By ascending power.
    let mut tried = vec![(0, score(start)?)];
    let best = |tried: &[(i32, f64)]| {
        (0..tried.len()).rev().min_by(|&i, &j| tried[i].1.total_cmp(&tried[j].1)).unwrap_or(0)
    };
    while tried[0].0 > REACH[0] && tried[0].1 <= tried[best(&tried)].1 + WORSE {
        let power = tried[0].0 - 1;
        tried.insert(0, (power, score(length(power.into()))?));
    }
    while let [.., (_, before), (power, last)] = tried[..]
        && power < REACH[1]
        && best(&tried) == tried.len() - 1
        && (power == 0 || last < before - BETTER)
    {
        tried.push((power + 1, score(length((power + 1).into()))?));
    }
    let index = best(&tried);
    let shift = match tried.get(index.wrapping_sub(1)).zip(tried.get(index + 1)) {
        Some((left, right)) => 0.5 * (left.1 - right.1) / (left.1 + right.1 - 2.0 * tried[index].1),
        None => 0.0,
    };
    Ok(length(f64::from(tried[index].0) + if shift.is_finite() { shift } else { 0.0 }))
}
