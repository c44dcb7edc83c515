//! The classical orthogonal families.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use sr_analysis::{Error, Refusal};
use sr_poly::{Family, Jacobi, Laguerre, require};

use crate::work::work;

type Array<'py> = Bound<'py, PyArray1<f64>>;

fn family(name: &str, a: f64, b: f64, degree: usize) -> Result<Family, Error> {
    require("the degree", degree as f64, degree <= 100_000, "at most 100000")?;
    let unused = |name, value: f64| {
        require(name, value, value == 0.0, "left out, as this family has no such parameter")
    };
    Ok(match name {
        "jacobi" => Family::Jacobi(Jacobi::new(a, b)?),
        "laguerre" => Family::Laguerre(unused("b", b).and(Laguerre::new(a))?),
        "legendre" | "chebyshev-t" | "chebyshev-u" => {
            unused("a", a).and(unused("b", b))?;
            match name {
                "legendre" => Family::Legendre,
                "chebyshev-t" => Family::ChebyshevFirst,
                _ => Family::ChebyshevSecond,
            }
        }
        _ => {
            let choices = "jacobi, legendre, chebyshev-t, chebyshev-u, laguerre".into();
            return Err(Refusal::Unknown { what: "family", name: name.into(), choices }.into());
        }
    })
}

#[pyfunction]
pub fn orthogonal<'py>(
    py: Python<'py>,
    name: &str,
    a: f64,
    b: f64,
    degree: usize,
    points: PyReadonlyArray1<f64>,
) -> PyResult<Array<'py>> {
    let points = points.as_slice()?;
    let values = work(py, |_| Ok(family(name, a, b, degree)?.values(degree, points)))?;
    Ok(PyArray1::from_vec(py, values))
}

#[pyfunction]
pub fn gauss<'py>(
    py: Python<'py>,
    name: &str,
    a: f64,
    b: f64,
    nodes: usize,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let rule = work(py, |_| {
        let family = family(name, a, b, nodes)?;
        require("a", a, a <= 1e6, "at most 1e6")?;
        Ok(family.gauss(nodes))
    })?;
    Ok((PyArray1::from_vec(py, rule.nodes), PyArray1::from_vec(py, rule.weights)))
}
