//! The eigenvalue decay `λₖ ≈ Λ k^−ν`, from the eigenvalues that the probe has resolved.

use serde::Serialize;

use super::NoFit;
use super::line::{Series, Tolerance};
use crate::Probe;

/// The first rank that is fitted. The first few eigenvalues follow no law, and an outlier among them must not bend the
/// fit.
const FIRST_RANK: usize = 4;
/// The least factor by which the fitted eigenvalues must fall. Over less, almost any spectrum looks like a power law.
const LEAST_FALL: f64 = 3.0;

/// `λₖ ≈ Λ k^−ν`. A probe sees each distinct eigenvalue once, and ranks count those.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct DecayFit {
    /// The exponent ν.
    pub nu: f64,
    /// Its 95% interval, widened by any curvature.
    pub nu_interval: [f64; 2],
    /// The constant Λ.
    pub lambda: f64,
    /// Its interval.
    pub lambda_interval: [f64; 2],
    /// The first and last rank of the fit.
    pub nu_window: [usize; 2],
}

/// The top eigenvalues and their shares of the mass, descending, in units of `λ_max`.
pub(crate) fn resolved_atoms(probe: &Probe) -> Vec<(f64, f64)> {
    let floor = 1e3 * probe.noise;
    let mut atoms: Vec<(f64, f64)> = Vec::new();
    let nodes = probe.gauss.eigenvalues();
    for (i, (node, share)) in
        probe.gauss.shares().enumerate().rev().take_while(|(_, atom)| atom.0 > floor)
    {
        // Radau's nodes interlace Gauss's, and meet them where those have converged.
        let converged = probe.partial.as_ref().is_none_or(|partial| {
            let gap = node
                - nodes[..i]
                    .iter()
                    .rev()
                    .find(|&&other| other < node * (1.0 - 1e-6))
                    .unwrap_or(&0.0);
            partial.radau.eigenvalues()[i..=i + 1]
                .iter()
                .any(|other| (other - node).abs() <= 1e-5 * gap)
        });
        match atoms.last_mut() {
            // Without reorthogonalisation, Lanczos finds an eigenvalue again and again. Such a copy carries almost no
            // mass until it has converged.
            Some(last) if probe.noise > 0.0 && last.0 - node <= (1e-7 * node).max(floor) => {
                last.1 += share
            }
            Some(last) if !converged && share < 1e-12 * last.1 => {}
            _ if converged => atoms.push((node, share)),
            _ => break,
        }
    }
    atoms
}

pub(super) fn fit(atoms: &[(f64, f64)], lambda_max: f64) -> Result<DecayFit, NoFit> {
    let tolerance = Tolerance { width: 4f64.ln(), bend: (0.0, 0.25), residual: 0.3 };
    if atoms.len() < 4 * FIRST_RANK {
        return Err(NoFit::FewEigenvalues);
    }
    // Ranks evenly spaced in the logarithm, up to the last.
    let rank = |i| (atoms.len() as f64 * 0.9_f64.powi(i)).round() as usize;
    let mut ranks: Vec<usize> = (0..).map(rank).take_while(|&rank| rank >= FIRST_RANK).collect();
    ranks.dedup();
    ranks.reverse();
    let mut series = Series {
        x: ranks.iter().map(|&rank| (rank as f64).ln()).collect(),
        y: ranks.iter().map(|&rank| atoms[rank - 1].0.ln()).collect(),
        // Higher ranks weigh more, since the law describes the tail.
        weight: ranks.iter().map(|&rank| rank as f64).collect(),
        dispersion: 0.0,
        correlation: vec![1.0, 0.5],
    };
    if series.y[0] - series.y[ranks.len() - 1] < LEAST_FALL.ln() {
        return Err(NoFit::ShortRange);
    }
    let line =
        series.widest_line(&tolerance).filter(|line| line.slope < -0.1).ok_or(NoFit::Curved)?;
    if series.y[line.window.start] - series.y[line.window.end - 1] < LEAST_FALL.ln() {
        return Err(NoFit::ShortRange);
    }
    let squares: f64 = line
        .window
        .clone()
        .map(|i| series.weight[i] * (series.y[i] - line.at(series.x[i])).powi(2))
        .sum();
    series.dispersion = squares / (line.window.len() - 2) as f64;
    let line = series.line(line.window);
    let (lambda, interval) = line.exp_at(0.0);
    Ok(DecayFit {
        nu: -line.slope,
        nu_interval: line.slope_interval(|slope| -slope),
        lambda: lambda * lambda_max,
        lambda_interval: interval.map(|end| end * lambda_max),
        nu_window: [ranks[line.window.start], ranks[line.window.end - 1]],
    })
}
