//! Straight lines on log-log axes.

use sr_report::plot::{Series, Style};

/// `y = constant · x^exponent`.
#[derive(Clone, Copy)]
pub struct Law {
    pub constant: f64,
    pub exponent: f64,
}

impl Law {
    /// The least-squares line through the logarithms.
    pub fn through(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let logs: Vec<(f64, f64)> = points.into_iter().map(|(x, y)| (x.ln(), y.ln())).collect();
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            logs.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / logs.len() as f64
        };
        let (centre, level) = (mean(&|x, _| x), mean(&|_, y| y));
        let exponent =
            mean(&|x, y| (x - centre) * (y - level)) / mean(&|x, _| (x - centre).powi(2));
        Self { constant: (level - exponent * centre).exp(), exponent }
    }

    pub fn at(self, x: f64) -> f64 {
        self.constant * x.powf(self.exponent)
    }

    /// A dashed black line between two places.
    pub fn series(self, label: impl Into<String>, ends: [f64; 2]) -> Series {
        Series::new(label, ends.map(|x| (x, self.at(x)))).drawn(Style::Dashed, None)
    }
}

/// A loss curve's power law in `step + 1`, and its window: the last four steps `2^k − 1` up to `last`,
/// where scheduled gradient descent ends its blocks. It is at least steps 1 to 15.
pub fn of_losses(losses: &[f64], last: f64) -> (Law, [usize; 2]) {
    let top = ((last as usize).min(losses.len() - 1) + 1).ilog2().max(4);
    let steps = (top - 3..=top).map(|power| (1 << power) - 1);
    let law = Law::through(
        steps.filter(|&step| step < losses.len()).map(|step| (step as f64 + 1.0, losses[step])),
    );
    (law, [(1 << (top - 3)) - 1, (1 << top) - 1])
}

/// `count + 1` numbers from `low` to `high`, evenly spaced in the logarithm.
pub fn log_grid(low: f64, high: f64, count: u32) -> impl Iterator<Item = f64> + Clone {
    (0..=count).map(move |i| low * (high / low).powf(f64::from(i) / f64::from(count)))
}

/// The same, evenly spaced.
pub fn grid(low: f64, high: f64, count: u32) -> impl Iterator<Item = f64> + Clone {
    (0..=count).map(move |i| low + (high - low) * f64::from(i) / f64::from(count))
}
