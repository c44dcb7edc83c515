//! The spectral conditions and Lemma 2.1.

use sr_measure::{Discrete, EigenvalueDecay, Measure, PowerLaw, Source, TargetExpansion};

#[test]
fn smallest_constants_by_hand() {
    let measure = Discrete::new([(0.0, 9.0), (0.25, 1.0), (1.0, 2.0), (1.0, 2.0)]).unwrap();
    assert!(
        (measure.expansion_constant(1.0) - 5.0).abs()
            + (measure.expansion_constant(2.0) - 16.0).abs()
            < 1e-13
    );
    assert!((measure.solution_square().unwrap() - 8.0).abs() < 1e-13);
    assert!(
        EigenvalueDecay::new(1.0, 2.0).unwrap().holds(&measure)
            && !EigenvalueDecay::new(1.0, 1.9).unwrap().holds(&measure)
    );
    assert_eq!(
        [0.5, 1.0, 2.0].map(|zeta| PowerLaw::new(zeta, 1.0, 1.0).unwrap().solution_square()),
        [None, None, Some(2.0)]
    );
}

#[test]
fn lemma_2_1_holds_exactly_when_it_says_and_otherwise_has_a_witness() {
    let cases =
        || [0.5, 1.0, 2.0].into_iter().flat_map(|zeta| [0.5, 1.0, 2.0, 3.0].map(|q| (zeta, q)));
    for ((zeta, q), (other, p)) in
        cases().flat_map(|first| cases().map(move |second| (first, second)))
    {
        let (expansion, source) =
            (TargetExpansion::new(zeta, q).unwrap(), Source::new(other, p).unwrap());
        let law = expansion.witness_against(source).unwrap();
        assert_eq!(law.is_none(), other < zeta && p >= q * zeta / (zeta - other));
        assert!(law.is_none_or(|law| expansion.holds(&law) && !source.holds(&law)));
        let atom = source.witness_against(expansion).unwrap();
        assert_eq!(atom.is_none(), zeta <= other && q >= p);
        assert!(atom.is_none_or(|atom| source.holds(&atom) && !expansion.holds(&atom)));
    }
}
