//! A subject as a Rust user makes it.

use sr_analysis::algos::Problem;
use sr_analysis::operator::Dense;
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
