//! The body of an IDX or `.npy` file: numbers of one type, end to end.

use std::io::{ErrorKind, Read};

use half::f16;
use rayon::prelude::*;
use sr_operator::Dense;

use crate::Matrix;
use crate::error::Fault;
use crate::frame::Frame;
use crate::matrix::check_side;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NumberKind {
    Signed,
    Unsigned,
    Float,
}

/// What a header says of the body.
pub(crate) struct Array {
    pub kind: NumberKind,
    pub bytes: usize,
    pub big_endian: bool,
    pub shape: Vec<u64>,
    /// Whether the first axis varies fastest.
    pub fortran_order: bool,
}

/// The rows that are transposed together.
const BAND: usize = 16;

type Decoder = fn(&[u8], &mut [f64]);

impl Array {
    fn decoder(&self) -> Result<Decoder, Fault> {
        macro_rules! decoder {
            ($from:expr) => {
                |bytes, out| {
                    out.iter_mut()
                        .zip(bytes.as_chunks().0)
                        .for_each(|(x, &bytes)| *x = $from(bytes) as f64)
                }
            };
        }
        macro_rules! decoders {
            ($($kind:ident $type:ty),*) => {
                $(if self.kind == NumberKind::$kind && self.bytes == size_of::<$type>() {
                    return Ok(if self.big_endian { decoder!(<$type>::from_be_bytes) } else { decoder!(<$type>::from_le_bytes) });
                })*
            };
        }
        if self.kind == NumberKind::Float && self.bytes == 2 {
            let (big, little): (Decoder, Decoder) = (
                decoder!(|bytes| f16::from_be_bytes(bytes).to_f32()),
                decoder!(|bytes| f16::from_le_bytes(bytes).to_f32()),
            );
            return Ok(if self.big_endian { big } else { little });
        }
        decoders!(Unsigned u8, Unsigned u16, Unsigned u32, Unsigned u64, Signed i8, Signed i16, Signed i32, Signed i64, Float f32, Float f64);
        Err(format!(
            "{}-bit numbers of this kind are not read; save them as float32 or float64",
            8 * self.bytes
        )
        .into())
    }

    /// The relative rounding of the numbers' type.
    pub fn rounding(&self) -> f64 {
        match (self.kind, self.bytes) {
            (NumberKind::Float, 2) => f16::EPSILON.into(),
            (NumberKind::Float, 4) => f32::EPSILON.into(),
            _ => f64::EPSILON,
        }
    }

    /// Reads the first `wanted` rows, which may hold NaN or infinity.
    pub fn read(&self, mut input: impl Read, wanted: usize) -> Result<Frame, Fault> {
        let decode = self.decoder()?;
        let later_axes = self.shape.get(1..).unwrap_or_default();
        let rows_in_file = check_side(self.shape.first().copied().unwrap_or(1))?;
        let cols =
            check_side(later_axes.iter().fold(1, |count, &side| count.saturating_mul(side)))?;
        let transposed = self.fortran_order && cols > 1;
        let rows = if transposed { rows_in_file } else { rows_in_file.min(wanted) };

        let mut matrix = Dense::zeros(rows, cols)?;
        let mut bytes = vec![0; 1 << 16];
        for numbers in matrix.entries_mut().chunks_mut(bytes.len() / self.bytes) {
            let bytes = &mut bytes[..numbers.len() * self.bytes];
            input.read_exact(bytes).map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => format!("the file ends before the {rows_in_file} x {cols} numbers that its header claims; copy or save it again").into(),
                _ => Fault::from(error),
            })?;
            decode(bytes, numbers);
        }
        // Reading to the end also makes gzip verify its checksum.
        if rows == rows_in_file && input.read(&mut bytes)? > 0 {
            return Err(format!("more data follows the {rows} x {cols} numbers that the header claims; save one array to a file").into());
        }
        if transposed {
            let place = |mut col: usize| {
                // The same digits, with the first axis least significant.
                later_axes.iter().rev().fold(0, |place, &side| {
                    let digit = col % side as usize;
                    col /= side as usize;
                    place * side as usize + digit
                })
            };
            let starts: Vec<usize> = (0..cols).map(|col| place(col) * rows).collect();
            let mut by_rows = Dense::zeros(rows.min(wanted), cols)?;
            // A band of rows is filled at a time, so that each cache line is read once.
            by_rows.entries_mut().par_chunks_mut(BAND * cols).enumerate().for_each(
                |(band, out)| {
                    for (col, start) in starts.iter().enumerate() {
                        let column = &matrix.entries()[start + BAND * band..];
                        out[col..]
                            .iter_mut()
                            .step_by(cols)
                            .zip(column)
                            .for_each(|(to, from)| *to = *from);
                    }
                },
            );
            matrix = by_rows;
        }
        let finite = self.kind != NumberKind::Float || matrix.check_finite().is_ok();
        let (images, rounding) = (later_axes.len() >= 2, self.rounding());
        Ok(Frame { rows_in_file, images, rounding, finite, ..Frame::new(Matrix::Dense(matrix)) })
    }
}
