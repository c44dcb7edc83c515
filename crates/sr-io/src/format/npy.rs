//! NumPy's `.npy`.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::binary::{Array, NumberKind};
use crate::error::Fault;

/// NumPy's own limit on the length of a header.
const LONGEST_HEADER: u64 = 10_000;

/// Reads a header. The parser allocates the length that is claimed, and its time grows
/// exponentially with nested brackets, so both are checked first.
pub(super) fn header(mut input: impl Read) -> Result<NpyHeader, Fault> {
    let damaged = |why: String| format!("the .npy header is damaged ({why}); save the array again");
    let mut bytes = Vec::new();
    input.by_ref().take(8).read_to_end(&mut bytes)?;
    input.by_ref().take(if bytes.get(6) == Some(&1) { 2 } else { 4 }).read_to_end(&mut bytes)?;
    let length = bytes.iter().skip(8).rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
    if length > LONGEST_HEADER {
        return Err(damaged(format!("it claims {length} bytes")).into());
    }
    let start = bytes.len();
    input.take(length).read_to_end(&mut bytes)?;
    if bytes[start..].iter().filter(|byte| b"([{".contains(byte)).count() > 5 {
        return Err(
            "the array holds records, not real numbers; save a plain array of floats".into()
        );
    }
    Ok(NpyHeader::from_reader(&bytes[..]).map_err(|error| {
        // A syntax error draws the header over several lines.
        damaged(error.to_string().lines().next().unwrap_or_default().to_owned())
    })?)
}

/// Reads the header of an array of real numbers.
pub(crate) fn array(input: impl Read) -> Result<Array, Fault> {
    let header = header(input)?;
    let unreadable = || {
        format!(
            "the type {} does not hold real numbers; save array.astype(float)",
            header.dtype().descr()
        )
    };
    let DType::Plain(element) = header.dtype() else { return Err(unreadable().into()) };
    let kind = match element.type_char() {
        TypeChar::Bool | TypeChar::Uint => NumberKind::Unsigned,
        TypeChar::Int => NumberKind::Signed,
        TypeChar::Float => NumberKind::Float,
        _ => return Err(unreadable().into()),
    };
    Ok(Array {
        kind,
        bytes: element.size_field() as usize,
        big_endian: element.endianness() == Endianness::Big,
        shape: header.shape().to_vec(),
        fortran_order: header.order() == Order::Fortran,
    })
}
