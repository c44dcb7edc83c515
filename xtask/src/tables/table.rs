//! A table in each of its formats, and the test for drift.

pub struct Table {
    /// The stem of its files.
    pub name: &'static str,
    pub title: &'static str,
    pub caption: &'static str,
    /// The header, then the body.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn lines(&self, line: impl Fn(&[String]) -> String) -> Vec<String> {
        self.rows.iter().map(|row| line(row) + "\n").collect()
    }

    pub fn markdown(&self) -> String {
        let mut lines = self.lines(|row| format!("| {} |", row.join(" | ")));
        lines.insert(1, "|---".repeat(self.rows[0].len()) + "|\n");
        format!("\n## {}\n\n{}\n\n{}", self.title, self.caption, lines.concat())
    }

    pub fn csv(&self) -> String {
        let quoted =
            |cell: &String| if cell.contains(',') { format!("\"{cell}\"") } else { cell.clone() };
        self.lines(|row| row.iter().map(quoted).collect::<Vec<_>>().join(",")).concat()
    }

    pub fn latex(&self) -> String {
        const SYMBOLS: [(&str, &str); 5] =
            [("_", r"\_"), ("%", r"\%"), ("ζ", r"$\zeta$"), ("ν", r"$\nu$"), ("→", r"$\to$")];
        let mut lines = self.lines(|row| {
            SYMBOLS.iter().fold(row.join(" & "), |line, (from, to)| line.replace(from, to)) + r" \\"
        });
        lines.insert(1, "\\hline\n".into());
        format!(
            "\\begin{{tabular}}{{{}}}\n{}\\end{{tabular}}\n",
            "l".repeat(self.rows[0].len()),
            lines.concat()
        )
    }
}

/// The first line that differs by more than another processor's rounding could explain: words must
/// be equal, and a number may be off by one in its last digit.
pub fn first_drift(committed: &str, computed: &str) -> Option<String> {
    let same_word = |(old, new): (&str, &str)| {
        let (digits, exponent) = new.split_once('e').unwrap_or((new, "0"));
        let last_digit = digits
            .split_once('.')
            .zip(exponent.parse::<i32>().ok())
            .map(|((_, decimals), exponent)| 10f64.powi(exponent - decimals.len() as i32));
        match (old.parse::<f64>(), new.parse::<f64>(), last_digit) {
            (Ok(old), Ok(new), Some(last_digit)) => (old - new).abs() <= 1.5 * last_digit,
            _ => old == new,
        }
    };
    let same = |old: &str, new: &str| {
        old.split(' ').count() == new.split(' ').count()
            && old.split(' ').zip(new.split(' ')).all(same_word)
    };
    let mut pairs =
        committed.lines().chain(["(the end)"]).zip(computed.lines().chain(["(the end)"]));
    pairs
        .find(|(old, new)| !same(old, new))
        .map(|(old, new)| format!("committed: {old}\ncomputed:  {new}"))
}

#[test]
fn drift_is_more_than_a_last_digit() {
    assert_eq!(first_drift("| gd | 0.99 | 9.99e-5 | 12 |", "| gd | 1.00 | 1.00e-4 | 12 |"), None);
    for changed in [
        "| hb | 0.99 | 12 |",
        "| gd | 0.97 | 12 |",
        "| gd | 0.99 | 13 |",
        "| gd | 0.99 | 12 |\nmore",
    ] {
        assert!(first_drift("| gd | 0.99 | 12 |", changed).is_some());
    }
}
