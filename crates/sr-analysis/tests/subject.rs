//! A subject as a Rust user makes it.

use sr_analysis::algos::Problem;
use sr_analysis::operator::{ApplyError, Dense, Operator};
use sr_analysis::{Error, Refusal, Request, SolveRequest, Subject};

fn problem() -> Problem<'static> {
    let design = Dense::new(3, 2, vec![1.0, 0.0, 0.0, 2.0, 0.0, 0.0]).unwrap();
    Problem::design(design, vec![1.0; 3]).unwrap()
}

#[test]
fn a_ridge_counts_wherever_it_was_added() {
    let before = Subject::new(problem().with_ridge(1.0).unwrap());
    let after = Subject::new(problem()).with_ridge(1.0).unwrap();
    assert_eq!(before.description, after.description);
    assert_eq!(before.analyze(&Request::default()).unwrap().ridge, 1.0);

    let solution = before.solve(&SolveRequest::default()).unwrap().solution;
    assert!((solution[0] - 0.5).abs() < 1e-14 && (solution[1] - 0.4).abs() < 1e-14);
    let noisy = before.solve(&SolveRequest { noise: Some(0.1), ..SolveRequest::default() });
    assert!(matches!(noisy, Err(Error::Options(Refusal::RegularisedTwice))));
}

#[test]
fn an_operator_that_ignores_blocks_is_told_so() {
    struct FirstOnly;
    impl Operator for FirstOnly {
        fn shape(&self) -> (usize, usize) {
            (3, 3)
        }

        fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
            (0..3).for_each(|i| y[i] = (i + 1) as f64 * x[i]);
            Ok(())
        }
    }
    let subject = Subject::new(Problem::gram(FirstOnly, vec![1.0; 3]).unwrap());
    let error = subject.analyze(&Request::default()).unwrap_err().to_string();
    assert!(error.contains("block"), "{error}");
}
