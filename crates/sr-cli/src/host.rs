//! Where the command holds a kernel: in this process, or over the ranks that it was started with.

use std::ops::ControlFlow;

use sr_analysis::text::{Interface, Wording};
use sr_analysis::{Error, Host, Note, Progress, ThisProcess};
use sr_operator::{Dense, Kernel, Layout, Operator};

use crate::progress::Status;

pub struct Processes<'a> {
    pub status: &'a Status,
    /// The limit on each one's memory.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub memory: Option<f64>,
}

impl Host for Processes<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.status.observe(progress)
    }

    fn room(&self, samples: f64) -> Vec<f64> {
        #[cfg(feature = "mpi")]
        if crate::cluster::is_leading() {
            return crate::cluster::room(self.memory, samples);
        }
        ThisProcess.room(samples)
    }

    fn build(
        &self,
        kernel: Kernel,
        samples: Dense,
        layouts: &[Layout],
        notes: &[Note],
    ) -> Result<Box<dyn Operator>, Error> {
        notes.iter().for_each(|note| self.status.note(&note.words(Interface::Command)));
        #[cfg(feature = "mpi")]
        if crate::cluster::is_leading() {
            return crate::cluster::build(kernel, samples, layouts);
        }
        ThisProcess.build(kernel, samples, layouts, notes)
    }
}
