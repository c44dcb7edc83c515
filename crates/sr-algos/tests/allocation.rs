//! A step allocates nothing: a long run allocates as often as a short one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use sr_algos::{Method, Problem, Settings, solve};
use sr_measure::Goal;
use sr_operator::{Dense, Sparse, Symmetric};
use sr_poly::{Schedule, Update};

thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller's.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn steps_do_not_allocate() {
    let entry = |i: usize, j: usize| (-0.05 * i.abs_diff(j) as f64).exp() / 50.0;
    let target: Vec<f64> = (0..150).map(|i| f64::from(i * i).sin()).collect();
    let problems = [
        Problem::design(Dense::from_fn(150, 120, entry).unwrap(), target.clone()),
        Problem::gram(Symmetric::from_fn(150, entry).unwrap(), target.clone()),
        Problem::hessian(
            Sparse::new(150, 150, (0..150).map(|i| (i, i, 1.0 / f64::from(i + 1))).collect())
                .unwrap(),
            target,
        ),
    ];
    let methods = [
        Method::Cg,
        Method::SteepestDescent,
        Schedule::constant(Update::Nesterov, 1.0, 0.9).unwrap().into(),
        Schedule::uniform(0.0, 1.0).unwrap().into(),
    ];
    for problem in problems.map(|problem| problem.unwrap().with_ridge(1e-9).unwrap()) {
        for method in &methods {
            let allocations = |steps| {
                let before = COUNT.get();
                solve(
                    &problem,
                    method,
                    Settings { goal: Goal::Residual(0.0), steps, history: false },
                )
                .unwrap();
                COUNT.get() - before
            };
            // The first run warms the operator's working memory.
            let [_, short, long] = [2, 2, 60].map(allocations);
            assert_eq!(short, long, "{method:?}");
        }
    }
}
