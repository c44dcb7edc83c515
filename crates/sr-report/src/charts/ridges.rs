//! Charts of the exact solution at each of a list of ridges.

use sr_analysis::{Converged, Report};

use crate::plot::{Axis, Chart, Datum, Series, Style};

/// The held-out loss against the ridge, if there is one, and the L-curve.
pub(super) fn charts(report: &Report) -> Vec<Chart> {
    let mut rows: Vec<(f64, Converged)> =
        report.ridges.iter().filter_map(|row| Some((row.ridge, row.converged?))).collect();
    rows.sort_by(|x, y| x.0.total_cmp(&y.0));
    let series = |label: &str, point: fn(f64, Converged) -> Option<(f64, f64)>| {
        let datum = |&(ridge, row): &(f64, Converged)| {
            Some(Datum { basis: Some(row.basis), ..point(ridge, row)?.into() })
        };
        Series::new(label, rows.iter().filter_map(datum))
    };
    let held_out = report.best_row().map(|(best, score)| {
        let title = "Held-out loss of each ridge";
        Chart::new("ridges-converged", title, Axis::log("ridge"), Axis::log("held-out loss"))
            .with(series("solved to the end", |ridge, row| Some((ridge, row.held_out?.loss))))
            .with(Series::new("best", [(best.ridge, score.loss)]).drawn(Style::Dots, None))
            .captioned("A ridge of 0 has no place on this axis. A hollow marker is one that the probe has not measured.")
    });
    let curve = Chart::new(
        "l-curve",
        "L-curve",
        Axis::log("misfit"),
        Axis::log("norm of the solution"),
    )
    .with(series("from the least ridge to the greatest", |_, row| Some((row.misfit, row.norm))))
    .captioned(
        "Left of the corner, a smaller ridge buys a little misfit with a much larger solution.",
    );
    held_out.into_iter().chain([curve]).collect()
}
