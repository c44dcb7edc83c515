//! A line of progress on standard error, when that is a terminal.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sr_analysis::Progress;

const TICK: Duration = Duration::from_millis(100);

/// Cleared when dropped.
pub struct Status {
    bar: ProgressBar,
    /// When to update the message next, if it is shown at all.
    due: Cell<Option<Instant>>,
}

impl Status {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
            .expect("the template is valid");
        let bar =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(TICK);
        }
        Self { due: Cell::new((!bar.is_hidden()).then(Instant::now)), bar }
    }

    pub fn say(&self, stage: &'static str) {
        self.bar.set_message(stage);
    }

    /// Tells the user something now, terminal or not.
    pub fn note(&self, note: &str) {
        self.bar.suspend(|| crate::output::note(note));
    }

    pub fn observe(&self, progress: Progress) -> ControlFlow<()> {
        if self.due.get().is_some_and(|due| Instant::now() >= due) {
            self.due.set(Some(Instant::now() + TICK));
            self.bar.set_message(match progress {
                Progress::Solving { step, residual } => {
                    format!("step {step}: relative residual {residual:.1e}")
                }
                Progress::Probing { products, budget } => {
                    format!("probing: {products} products, of at most {budget}")
                }
            });
        }
        ControlFlow::Continue(())
    }
}
