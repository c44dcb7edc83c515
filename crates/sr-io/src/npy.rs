//! NumPy's `.npy`.

use std::io::Read;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::Contents;
use crate::binary::{Class, Layout};
use crate::error::Fault;

pub(crate) fn read(mut input: impl Read, rows: usize) -> Result<Contents, Fault> {
    let header = NpyHeader::from_reader(&mut input)
        .map_err(|error| format!("the .npy header is damaged ({error}); save the array again"))?;
    let unreadable = || {
        format!(
            "the type {} does not hold real numbers; save array.astype(float)",
            header.dtype().descr()
        )
    };
    let DType::Plain(element) = header.dtype() else { return Err(unreadable().into()) };
    let class = match element.type_char() {
        TypeChar::Bool | TypeChar::Uint => Class::Unsigned,
        TypeChar::Int => Class::Signed,
        TypeChar::Float => Class::Float,
        _ => return Err(unreadable().into()),
    };
    let layout = Layout {
        class,
        bytes: element.size_field() as usize,
        big_endian: element.endianness() == Endianness::Big,
        shape: header.shape().to_vec(),
        fortran_order: header.order() == Order::Fortran,
    };
    layout.read(input, rows)
}
