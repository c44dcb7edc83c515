//! The native module of the Python package. The package's own Python code turns users' objects into
//! the plain arrays and dictionaries that arrive here, and wraps what goes back.

mod callback;
mod columns;
mod commands;
mod destination;
mod matrix;
mod method;
mod model;
mod output;
mod polynomials;
mod problem;
mod table;
mod work;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::columns::{match_columns, one_hot};
    #[pymodule_export]
    use crate::commands::{analyze, bound, conditions, schedule, solve, spectrum, theorems};
    #[pymodule_export]
    use crate::destination::Destination;
    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::output::{Output, table};
    #[pymodule_export]
    use crate::polynomials::{gauss, orthogonal};
    #[pymodule_export]
    use crate::table::{Columns, Encoded, encode, encode_features, encode_held_out};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
