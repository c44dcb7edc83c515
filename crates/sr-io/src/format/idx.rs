//! IDX, the format of MNIST: two zero bytes, a type, a number of axes, then big-endian sizes and data.

use std::io::Read;

use super::binary::{Array, NumberKind};
use crate::error::Fault;
use crate::frame::Frame;

pub(super) fn read(mut input: impl Read, rows: usize) -> Result<Frame, Fault> {
    let mut word = || {
        let mut bytes = [0; 4];
        input
            .read_exact(&mut bytes)
            .map(|()| bytes)
            .map_err(|error| format!("the IDX header is incomplete ({error}); copy the file again"))
    };
    let [_, _, code, axes] = word()?;
    let (kind, bytes) = match code {
        0x08 => (NumberKind::Unsigned, 1),
        0x09 => (NumberKind::Signed, 1),
        0x0b => (NumberKind::Signed, 2),
        0x0c => (NumberKind::Signed, 4),
        0x0d => (NumberKind::Float, 4),
        0x0e => (NumberKind::Float, 8),
        _ => {
            return Err(
                format!("{code:#04x} is not an IDX type; check that the file is intact").into()
            );
        }
    };
    let shape = (0..axes)
        .map(|_| word().map(|bytes| u32::from_be_bytes(bytes).into()))
        .collect::<Result<_, _>>()?;
    Array { kind, bytes, big_endian: true, shape, fortran_order: false }.read(input, rows)
}
