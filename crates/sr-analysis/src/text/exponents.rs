//! The power laws of a report, in words.

use sr_measure::{NoFit, Slope};

use super::{count, number};
use crate::{LossSlope, PowerLawEnd, Report};

/// The margin is rounded up, so that it never reads as 0.
fn with_margin(value: f64, margin: f64) -> String {
    format!("{value:.2} +- {:.2}", (100.0 * margin).ceil().max(1.0) / 100.0)
}

impl Report {
    /// The paper's exponents, and then the fit in bands if it adds something.
    pub(super) fn exponents_in_words(&self) -> Vec<String> {
        let exponent = |line: Slope| with_margin(line.slope.abs(), line.margin);
        let mut lines = Vec::new();
        if let Ok(fit) = &self.exponents.fit {
            let [first, last] = fit.window.map(|rank| count(rank as u64));
            lines.push(format!(
                "nu    = {}: the k-th eigenvalue falls as k^-nu, for k = {first} to {last}",
                exponent(fit.decay)
            ));
        }
        match self.exponents.target() {
            Ok(fit) => lines.extend([
                format!(
                    "kappa = {}: the target's mass from the k-th on falls as k^-kappa",
                    exponent(fit.by_rank)
                ),
                format!(
                    "zeta  = {}: its mass up to the eigenvalue lambda grows as lambda^zeta",
                    exponent(fit.by_eigenvalue)
                ),
            ]),
            Err(reason) => {
                let missing = if lines.is_empty() { "exponents" } else { "kappa or zeta" };
                let is_short = matches!(reason, NoFit::OutOfReach(_) | NoFit::UnknownMinimum);
                let remedy = if is_short && self.probe_end == crate::ProbeEnd::Budget {
                    format!("; raise {}", self.problem.interface.option("products", ""))
                } else {
                    String::new()
                };
                lines.push(format!("no {missing}: {reason}{remedy}"));
            }
        }
        lines.extend(self.exponents.loss_slope.map(|LossSlope { slope, steps }| {
            let [first, last] = steps.map(count);
            format!("gradient descent's loss falls as step^-{slope:.2} from step {first} to {last}")
        }));
        if let Some(fit) = self.exponents.other_zeta(&self.fit.fit) {
            let [low, high] = fit.zeta_window.map(|end| number(end, 2));
            lines.extend([
                format!(
                    "fitted in bands from {low} to {high}, zeta = {}:",
                    with_margin(fit.zeta, fit.zeta_interval[1] - fit.zeta)
                ),
                "that is the law which the target would follow with no end to the spectrum and no loss floor".into(),
            ]);
        }
        lines
    }

    /// Where the fitted power law stops applying, by equation (102).
    pub(super) fn power_law_end_in_words(&self) -> Option<String> {
        let PowerLawEnd { gd, jacobi, stable_cg, resolved } = self.power_law_end?;
        let stable =
            stable_cg.map_or(String::new(), |step| format!(", {} (stable-cg)", count(step as u64)));
        Some(format!(
            "the fitted law holds to {} step {} (gd), {} (jacobi){stable}",
            if resolved { "about" } else { "at least" },
            count(gd as u64),
            count(jacobi as u64)
        ))
    }
}
