//! A line of progress on standard error, when that is a terminal.

use std::ops::ControlFlow;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sr_analysis::Progress;

/// Cleared when dropped.
pub struct Status(ProgressBar);

impl Status {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
            .expect("the template is valid");
        let bar =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub fn say(&self, stage: &'static str) {
        self.0.set_message(stage);
    }

    pub fn observe(&self, progress: Progress) -> ControlFlow<()> {
        if !self.0.is_hidden() {
            self.0.set_message(match progress {
                Progress::Probing { products, budget } => {
                    format!("probing: {products} products, of at most {budget}")
                }
            });
        }
        ControlFlow::Continue(())
    }
}
