//! A subject as a Rust user makes it.

use sr_analysis::algos::Problem;
use sr_analysis::operator::{ApplyError, Dense, Operator};
use sr_analysis::text::{Interface, Wording};
use sr_analysis::{Cause, Error, Note, Refusal, Request, SavedProbe, SolveRequest, Subject};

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

#[test]
fn a_saved_probe_keeps_the_words_of_its_notes_and_takes_a_further_ridge() {
    let subject = Subject::new(problem()).with_ridge(1.0).unwrap();
    assert_eq!(subject.description.notes, [Note::Ridge(1.0)]);
    let request = Request { save_probe: true, ..Request::default() };
    let json = subject.analyze(&request).unwrap().probe.unwrap().to_json();

    let saved = Subject::from(SavedProbe::from_json(&json).unwrap());
    assert_eq!(saved.description.notes, [Note::Text("ridge 1.0, included in the loss".into())]);
    assert_eq!(saved.with_ridge(2.0).unwrap().description.notes, [Note::Ridge(3.0)]);
}

#[test]
fn a_shortfall_gives_its_cause_as_data() {
    let request = SolveRequest { method: "gd:lr=1".parse().ok(), ..SolveRequest::default() };
    let cause = Subject::new(problem()).solve(&request).unwrap().shortfall.message.unwrap().0;
    // The largest eigenvalue is 4.
    assert!(
        matches!(cause, Cause::RateAboveLimit { lr, .. } if (lr - 0.5).abs() < 1e-6),
        "{cause:?}"
    );
}

#[test]
fn each_front_end_names_its_own_options() {
    let slow = Error::from(Refusal::SlowKernel { whole: 1e12, stored: 1e9, seconds: 600.0 });
    let cases: [(&dyn Wording, _, _); 4] = [
        (&Note::LooksSingular, "--precondition cholesky", r#"precondition="cholesky""#),
        (&slow, "with --rows, or give --memory", "rows, or give memory="),
        (&Refusal::OnlyForSamples, "only to --data", "only to data="),
        (&Refusal::LemmaHasNoValue, "--source-zeta 0.5", "source_zeta=0.5"),
    ];
    for (data, flag, keyword) in cases {
        let [command, python] = [Interface::Command, Interface::Python].map(|to| data.words(to));
        assert!(command.contains(flag), "{command}");
        assert!(python.contains(keyword) && !python.contains("--"), "{python}");
    }
}

#[test]
fn requests_results_and_errors_can_move_to_another_thread() {
    use sr_analysis::{Bound, Builder, Conditions, RateTable, Report, Solution};
    fn movable<T: Send + Sync + std::fmt::Debug>() {}
    movable::<(Builder, Request, SolveRequest, SavedProbe, Error)>();
    movable::<(Report, Solution, RateTable, Bound, Conditions)>();
}
