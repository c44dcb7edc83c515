//! The second difference as a closure, a sparse matrix and a dense one, each applied to two vectors.

use sr_operator::faer::sparse::{SparseColMat, Triplet};
use sr_operator::{ApplyError, FnOperator, Operator};

const SIZE: usize = 4;

fn main() -> Result<(), ApplyError> {
    let closure = FnOperator::new(SIZE, SIZE, |x, y| {
        for i in 0..SIZE {
            let left = if i > 0 { x[i - 1] } else { 0.0 };
            y[i] = 2.0 * x[i] - left - x.get(i + 1).unwrap_or(&0.0);
        }
    });

    let mut entries: Vec<_> = (0..SIZE).map(|i| Triplet::new(i, i, 2.0)).collect();
    for i in 1..SIZE {
        entries.extend([Triplet::new(i, i - 1, -1.0), Triplet::new(i - 1, i, -1.0)]);
    }
    let sparse = SparseColMat::try_new_from_triplets(SIZE, SIZE, &entries)?;
    let dense = sparse.to_dense();

    // A block is one or more vectors, end to end.
    let block = [[1.0, 1.0, 1.0, 1.0], [1.0, 2.0, 3.0, 4.0]].concat();
    let operators: [(&str, &dyn Operator); 3] =
        [("closure", &closure), ("sparse", &sparse), ("dense", &dense)];
    for (name, operator) in operators {
        let mut images = [0.0; 2 * SIZE];
        operator.apply(&block, &mut images)?;
        println!("{name:>7}: {:?} and {:?}", &images[..SIZE], &images[SIZE..]);
    }
    Ok(())
}
