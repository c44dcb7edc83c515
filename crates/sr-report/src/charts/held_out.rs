//! Charts of the held-out forecasts.

use crate::plot::{Axis, Chart, Datum, Series, Style};
use sr_analysis::{HeldOutForecast, HeldOutPoint, Score};

/// The loss and, for classes, the accuracy of up to eight labelled forecasts.
pub(super) fn charts(name: &str, forecasts: &[(String, &HeldOutForecast)]) -> Vec<Chart> {
    let Some(start) = forecasts.first().map(|(_, forecast)| forecast.curve[0].score) else {
        return Vec::new();
    };
    let chart = |name: String, title: &str, y: Axis, value: fn(Score) -> f64| {
        let datum = |point: &HeldOutPoint| Datum {
            basis: Some(point.basis),
            ..(point.step as f64, value(point.score)).into()
        };
        let mut chart = Chart::new(name, title, Axis::log("step"), y);
        for (pen, (label, forecast)) in forecasts.iter().take(8).enumerate() {
            chart.series.push(
                Series::new(label.clone(), forecast.curve.iter().map(datum))
                    .drawn(Style::Line, pen),
            );
        }
        chart.with(
            Series::new(
                "least loss",
                forecasts.iter().take(8).map(|(_, forecast)| datum(&forecast.best)),
            )
            .drawn(Style::Dots, None),
        )
    };
    let loss = chart(name.into(), "Loss on the held-out data", Axis::log("held-out loss").within(0.0, 10.0 * start.loss), |score| score.loss)
        .captioned("Half the sum of the squared errors, times any loss scale. Where a line is solid, more products no longer move it; where it is dashed, nothing is guaranteed.");
    let accuracy = chart(
        format!("{name}-accuracy"),
        "Accuracy on the held-out data",
        Axis::linear("accuracy"),
        |score| score.accuracy.unwrap_or(f64::NAN),
    )
    .captioned("The share of the held-out samples that get the right class.");
    [loss].into_iter().chain(start.accuracy.map(|_| accuracy)).collect()
}
