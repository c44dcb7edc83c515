//! Writes the elements of a MATLAB file of level 5.

use std::io::Write;

#[derive(Clone, Copy)]
pub struct Mat {
    pub big_endian: bool,
}

impl Mat {
    fn ordered<const N: usize>(self, numbers: impl IntoIterator<Item = [u8; N]>) -> Vec<u8> {
        let order = |mut bytes: [u8; N]| {
            if self.big_endian {
                bytes.reverse();
            }
            bytes
        };
        numbers.into_iter().flat_map(order).collect()
    }

    fn words(self, words: &[u32]) -> Vec<u8> {
        self.ordered(words.iter().map(|word| word.to_le_bytes()))
    }

    pub fn element(self, kind: u32, bytes: &[u8]) -> Vec<u8> {
        let tag = match bytes.len() as u32 {
            length @ 1..=4 => self.words(&[length << 16 | kind]),
            length => self.words(&[kind, length]),
        };
        let mut element = [&tag, bytes].concat();
        element.resize(element.len().next_multiple_of(8), 0);
        element
    }

    fn doubles(self, values: &[f64]) -> Vec<u8> {
        self.element(9, &self.ordered(values.iter().map(|value| value.to_le_bytes())))
    }

    pub fn variable(self, flags: u32, name: &str, shape: &[u32], body: &[Vec<u8>]) -> Vec<u8> {
        let head = [
            self.element(6, &self.words(&[flags, 0])),
            self.element(5, &self.words(shape)),
            self.element(1, name.as_bytes()),
        ];
        self.element(14, &[head.concat(), body.concat()].concat())
    }

    pub fn dense(self, name: &str, shape: &[u32], by_columns: &[f64]) -> Vec<u8> {
        self.variable(6, name, shape, &[self.doubles(by_columns)])
    }

    pub fn text(self, name: &str, text: &str) -> Vec<u8> {
        self.variable(4, name, &[1, text.len() as u32], &[self.element(16, text.as_bytes())])
    }

    pub fn sparse(
        self,
        name: &str,
        shape: [u32; 2],
        indices: &[u32],
        starts: &[u32],
        values: &[f64],
    ) -> Vec<u8> {
        let places = [indices, starts].map(|places| self.element(5, &self.words(places)));
        self.variable(5, name, &shape, &[places.concat(), self.doubles(values)])
    }

    pub fn structure(self, name: &str, fields: &[(&str, Vec<u8>)]) -> Vec<u8> {
        let names: String = fields.iter().map(|(name, _)| format!("{name:\0<8}")).collect();
        let mut body = vec![self.element(5, &self.words(&[8])), self.element(1, names.as_bytes())];
        body.extend(fields.iter().map(|field| field.1.clone()));
        self.variable(2, name, &[1, 1], &body)
    }

    pub fn file(self, variables: &[Vec<u8>], compressed: bool) -> Vec<u8> {
        let mut bytes = format!("{:124}", "MATLAB 5.0 MAT-file").into_bytes();
        bytes.extend(self.ordered([[0, 1], *b"IM"]));
        for variable in variables {
            if compressed {
                let mut encoder =
                    flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(variable).unwrap();
                let packed = encoder.finish().unwrap();
                bytes.extend([self.words(&[15, packed.len() as u32]), packed].concat());
            } else {
                bytes.extend(variable);
            }
        }
        bytes
    }
}
