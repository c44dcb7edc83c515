//! A kernel that is spread over MPI ranks.
//!
//! Rank 0 runs the command. The others only serve it: each builds its share of the kernel, and adds its
//! part to each product. So they make no decision that could differ from rank 0's, hold none of a
//! method's vectors, and never read, write or print.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use sr_analysis::Error;
use sr_operator::{ApplyError, Dense, Float, Kernel, Layout, Operator, Precision, memory};

/// Variables that launchers set. Without one, MPI is not even started.
const LAUNCHED: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"];
/// The most numbers in one message: MPI counts them in 32 bits.
const MESSAGE: usize = 1 << 27;
/// The bytes in which a rank tells rank 0 of an error.
const COMPLAINT: usize = 256;

/// What rank 0 can ask for, followed by up to five numbers.
const STOP: u64 = 0;
const ROOM: u64 = 1;
const BUILD: u64 = 2;
const APPLY: u64 = 3;

static LEADING: AtomicBool = AtomicBool::new(false);

fn world() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

/// Sends rank 0's order to every rank, and returns it.
fn order(mut words: [u64; 6]) -> [u64; 6] {
    world().process_at_rank(0).broadcast_into(&mut words[..]);
    words
}

fn broadcast(numbers: &mut [f64]) {
    numbers.chunks_mut(MESSAGE).for_each(|chunk| world().process_at_rank(0).broadcast_into(chunk));
}

/// Gives every rank the error of the first that has one.
fn agree<T>(own: Result<T, sr_operator::Error>) -> Result<T, Error> {
    let mut text = own.as_ref().err().map_or(Vec::new(), |error| error.to_string().into_bytes());
    text.resize(COMPLAINT, 0);
    let mut all = vec![0_u8; COMPLAINT * world().size() as usize];
    world().all_gather_into(&text[..], &mut all[..]);
    let own = own?;
    match all.chunks(COMPLAINT).enumerate().find(|(_, text)| text[0] != 0) {
        Some((rank, text)) => Err(Error::other(format!(
            "on rank {rank}, {}",
            String::from_utf8_lossy(text).trim_end_matches('\0')
        ))),
        None => Ok(own),
    }
}

/// A kernel's place in [`kernels`].
fn number(kernel: Kernel) -> u64 {
    match kernel {
        Kernel::Ntk => 0,
        Kernel::Linear => 1,
        Kernel::Rbf { .. } => 2,
        Kernel::Laplace { .. } => 3,
        Kernel::Matern32 { .. } => 4,
        Kernel::Matern52 { .. } => 5,
    }
}

fn kernels(lengthscale: f64) -> [Kernel; 6] {
    use Kernel::*;
    [
        Ntk,
        Linear,
        Rbf { lengthscale },
        Laplace { lengthscale },
        Matern32 { lengthscale },
        Matern52 { lengthscale },
    ]
}

/// Runs `command` on rank 0, or alone if no launcher started this process. The other ranks serve it.
pub fn run(command: fn() -> ExitCode) -> ExitCode {
    let launched = LAUNCHED.iter().any(|name| std::env::var_os(name).is_some());
    let Some(_universe) =
        launched.then(|| mpi::initialize_with_threading(mpi::Threading::Funneled)).flatten()
    else {
        return command();
    };
    // The other ranks would wait for ever for one that has panicked.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        world().abort(101)
    }));
    if world().rank() > 0 {
        serve();
        return ExitCode::SUCCESS;
    }
    LEADING.store(world().size() > 1, Ordering::Relaxed);
    let status = command();
    order([STOP; 6]);
    status
}

fn serve() {
    let (mut share, mut budget) = (None, None);
    loop {
        match order([0; 6]) {
            [ROOM, limit, samples, ..] => {
                budget.take();
                budget = (limit > 0).then(|| memory::Budget::new(limit as f64));
                gather_room(samples as f64);
            }
            [BUILD, kernel, lengthscale, single, rows, cols] => {
                let kernel = kernels(f64::from_bits(lengthscale))[kernel as usize];
                let samples = Dense::zeros(rows as usize, cols as usize);
                share = build_share(
                    kernel,
                    samples,
                    if single > 0 { Float::Single } else { Float::Double },
                    &[],
                )
                .ok();
            }
            [APPLY, len, ..] => {
                let share = share.as_ref().expect("rank 0 has had the kernel built");
                add_shares(
                    share.as_ref(),
                    &mut vec![0.0; len as usize],
                    &mut vec![0.0; len as usize],
                );
            }
            _ => return,
        }
    }
}

/// Each rank's room for the kernel. Those on one machine divide its free memory.
fn gather_room(samples: f64) -> Vec<f64> {
    let neighbours = f64::from(world().split_shared(0).size());
    let own = memory::available().min(memory::free() / neighbours)
        - if world().rank() == 0 { 0.0 } else { samples };
    let mut room = vec![0.0; world().size() as usize];
    world().all_gather_into(&own, &mut room[..]);
    room
}

/// Takes rank 0's samples and layouts, and builds this rank's share.
fn build_share(
    kernel: Kernel,
    samples: Result<Dense, sr_operator::Error>,
    float: Float,
    layouts: &[Layout],
) -> Result<Box<dyn Operator + Send + Sync>, Error> {
    let mut samples = agree(samples)?;
    broadcast(samples.entries_mut());
    let mut rows: Vec<f64> = layouts
        .iter()
        .flat_map(|layout| {
            [layout.stored.start, layout.stored.end, layout.recomputed.end].map(|row| row as f64)
        })
        .collect();
    rows.resize(3 * world().size() as usize, 0.0);
    broadcast(&mut rows);
    let [start, middle, end] = [0, 1, 2].map(|i| rows[3 * world().rank() as usize + i] as usize);
    agree(kernel.share(samples, &Layout { float, stored: start..middle, recomputed: middle..end }))
}

/// Sets each rank's `x` to rank 0's, and its `y` to the sum of the shares' products with that.
fn add_shares(share: &dyn Operator, x: &mut [f64], y: &mut [f64]) {
    broadcast(x);
    let mut own = vec![0.0; y.len()];
    share.apply(x, &mut own).expect("rank 0 has checked the lengths");
    own.chunks(MESSAGE)
        .zip(y.chunks_mut(MESSAGE))
        .for_each(|(own, y)| world().all_reduce_into(own, y, SystemOperation::sum()));
}

/// Whether this process has other ranks to serve it.
pub fn is_leading() -> bool {
    LEADING.load(Ordering::Relaxed)
}

/// As [`sr_analysis::Host::room`], with this limit on each rank's memory.
pub fn room(limit: Option<f64>, samples: f64) -> Vec<f64> {
    order([ROOM, limit.unwrap_or(0.0) as u64, samples as u64, 0, 0, 0]);
    gather_room(samples)
}

pub fn build(
    kernel: Kernel,
    samples: Dense,
    layouts: &[Layout],
) -> Result<Box<dyn Operator>, Error> {
    let (lengthscale, float, (rows, cols)) =
        (kernel.lengthscale().unwrap_or(1.0), layouts[0].float, samples.shape());
    order([
        BUILD,
        number(kernel),
        lengthscale.to_bits(),
        u64::from(float.is_single()),
        rows as u64,
        cols as u64,
    ]);
    Ok(Box::new(Spread(build_share(kernel, Ok(samples), float, layouts)?)))
}

/// The whole kernel, as rank 0 sees it.
struct Spread(Box<dyn Operator + Send + Sync>);

impl Operator for Spread {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        if x.len() != y.len() || !x.len().is_multiple_of(self.shape().0) {
            return self.0.apply(x, y);
        }
        order([APPLY, x.len() as u64, 0, 0, 0, 0]);
        add_shares(self.0.as_ref(), &mut x.to_vec(), y);
        Ok(())
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }

    fn precision(&self) -> Precision {
        self.0.precision()
    }

    fn diagonal(&self) -> Option<Vec<f64>> {
        self.0.diagonal()
    }

    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        self.0.columns(indices, out)
    }
}
