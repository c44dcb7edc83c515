//! The one way to fail: a parameter outside its range.

/// A parameter outside the range where its formula holds.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name} = {value:?} is out of range: it must be {expected}")]
pub struct Error {
    /// The parameter.
    pub name: &'static str,
    /// What was given.
    pub value: f64,
    /// The valid range, in words.
    pub expected: &'static str,
}

/// Returns `value` if it is finite and `valid`.
pub fn require(
    name: &'static str,
    value: f64,
    valid: bool,
    expected: &'static str,
) -> Result<f64, Error> {
    if valid && value.is_finite() { Ok(value) } else { Err(Error { name, value, expected }) }
}
