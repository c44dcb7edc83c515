//! Where a kernel matrix is held.

use std::ops::ControlFlow;
use std::str::FromStr;

use sr_operator::memory::{self, Budget};
use sr_operator::{Dense, Float, Kernel, Layout, Operator};

use crate::{Error, KernelOptions, Note, Progress, Refusal};

/// The kernel leaves memory for this many vectors per target, for a probe or for stable CG.
const VECTORS: f64 = 600.0;
/// A kernel whose product would take more than this many seconds is refused, unless there is a memory budget.
const PATIENCE: f64 = 300.0;
/// A kernel of fewer bytes than this gets no note, if it is stored whole and in double precision.
const NOTABLE: f64 = 1e9;

/// The processes that build a problem, and hold its kernel. [`ThisProcess`] is the usual one.
pub trait Host {
    /// Is told of progress while a ridge or a lengthscale is chosen, and can stop that.
    fn observe(&self, _progress: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
    /// The free bytes in each process, once it holds samples of this many bytes. The calling process comes first, and
    /// holds the samples already.
    fn room(&self, _samples: f64) -> Vec<f64> {
        vec![memory::available()]
    }

    /// Builds the whole matrix, from one layout for each process. `notes` describe the layouts and the expected time.
    /// They are empty unless the wait is long enough to warn the user of.
    fn build(
        &self,
        kernel: Kernel,
        samples: Dense,
        layouts: &[Layout],
        _notes: &[Note],
    ) -> Result<Box<dyn Operator>, Error> {
        Ok(kernel.share(samples, &layouts[0])?)
    }
}

/// Holds what fits of the kernel, and computes the rest again for each product.
pub struct ThisProcess;

impl Host for ThisProcess {}

/// `single` or `double`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrecisionName(pub Float);

impl FromStr for PrecisionName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_lowercase().as_str() {
            "single" => Ok(Self(Float::Single)),
            "double" => Ok(Self(Float::Double)),
            _ => Err(Refusal::Unknown {
                what: "precision",
                name: text.into(),
                choices: "single, double".into(),
            }
            .into()),
        }
    }
}

/// The bytes that all threads together need for their tiles and matrix multiplications.
pub(crate) fn tile_bytes() -> f64 {
    8e6 * rayon::current_num_threads() as f64
}

/// The kernel's operator, and notes on how it is held. `held_out` counts the rows of held-out data.
pub(crate) fn build(
    host: &dyn Host,
    kernel: Kernel,
    samples: Dense,
    KernelOptions { float, images, .. }: KernelOptions,
    targets: usize,
    held_out: usize,
) -> Result<(Box<dyn Operator>, Vec<Note>), Error> {
    let (rows, features) = samples.shape();
    if kernel.is_factored(rows, features) {
        return Ok((kernel.operator(samples)?, Vec::new()));
    }
    let mut room = host.room(8.0 * (rows * features) as f64);
    // Each thread sums its own parts of a product.
    let scratch = tile_bytes() + (32 * rayon::current_num_threads() * rows * (targets + 1)) as f64;
    room[0] -= (8.0 * VECTORS * (rows * targets) as f64).min(0.5 * room[0]);
    room[0] -= (8.0 * VECTORS * (held_out * targets) as f64).min(room[0]);
    room.iter_mut().for_each(|bytes| *bytes -= scratch);

    let layouts = Layout::share(rows, float, &room);
    let most = |value: &dyn Fn(&Layout) -> f64| layouts.iter().map(value).fold(0.0, f64::max);
    let [stored, whole] = [Layout::bytes, Layout::whole_bytes]
        .map(|bytes| layouts.iter().map(bytes).fold(0.0, |sum, bytes| sum + bytes));
    let [start, product] = [0, 1]
        .map(|i| most(&|layout| layout.seconds(if images { features / 2 } else { features })[i]));
    if product > PATIENCE && !Budget::is_set() {
        return Err(Refusal::SlowKernel { whole, stored, seconds: product }.into());
    }
    let (mut notes, run) = (Vec::new(), start + 150.0 * product);
    let (is_limited, count) = (stored < whole || Budget::is_set(), layouts.len());
    if is_limited || whole >= NOTABLE || float.is_single() || count > 1 {
        notes.push(Note::Storage { stored, whole, float });
        notes.extend((count > 1).then(|| Note::Ranks { count, bytes: most(&Layout::bytes) }));
        notes.extend((is_limited || run >= 1.0).then_some(Note::Timing { build: start, product }));
    }
    let matrix = host.build(kernel, samples, &layouts, if run > 5.0 { &notes } else { &[] })?;
    Ok((matrix, notes))
}
