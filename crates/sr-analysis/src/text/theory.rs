//! The screens of `sr bound` and `sr conditions`.

use std::fmt;

use super::{count, describe, number, section, table};
use crate::{Atom, Bound, BoundPoint, Catalogue, Check, Conditions, Lemma};

impl fmt::Display for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self
            .theorems
            .iter()
            .map(|theorem| [theorem.title, theorem.name, theorem.summary].map(String::from).into());
        writeln!(f, "Power-law spectra (Velikanov and Yarotsky)")?;
        table(f, &["result", "name", "what it says"], &[], rows)?;
        let others = [
            ("The average case (Pedregosa and Scieur)", self.average_case),
            ("Mini-batches (Velikanov, Kuznedelev and Yarotsky)", self.mini_batch),
        ];
        for (heading, results) in others {
            let rows = results
                .iter()
                .map(|theorem| [theorem.name, theorem.summary].map(String::from).into());
            writeln!(f, "\n{heading}")?;
            table(f, &["name", "what it says"], &[], rows)?;
        }
        let (conditions, example) = self.interface.pick(
            ("sr conditions", "sr bound 4.4 --zeta 0.5 --at 10,1e6"),
            ("conditions()", r#"bound("4.4", zeta=0.5, at=[10, 1e6])"#),
        );
        writeln!(f, "\nFor Lemma 2.1, see {conditions}.")?;
        writeln!(f, "Give a number or a name, for example: {example}")
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        section(f, "Result", [format!("{}: {}", self.theorem.title, self.theorem.summary)])?;
        let law = self.law.map(|law| {
            let [zeta, q, top] = [law.zeta(), law.q(), law.lambda_max()].map(|x| number(x, 6));
            format!("zeta = {zeta}, Q = {q}, lambda_max = {top}")
        });
        let nu = self.nu.map(|nu| format!("nu = {}", number(nu, 6)));
        let method = self.method.as_ref().map(|method| format!("method {method}"));
        let setting: Vec<String> = [law, nu, method].into_iter().flatten().collect();
        section(f, "Setting", [setting.join(", ")])?;
        let average = self.theorem.is_average_case();
        section(f, "Values", average.then(|| "the mean of |x_n - x*|^2 / |x_0 - x*|^2".into()))?;
        section(
            f,
            "Constants",
            self.constants.iter().map(|(name, value)| format!("{name} = {}", number(*value, 8))),
        )?;

        const KINDS: [&str; 4] = ["exact", "lower bound", "upper bound", "asymptote (no bound)"];
        let values = |p: &BoundPoint| {
            [
                p.exact.map(|x| x.0),
                p.lower.map(|x| x.0),
                p.upper.map(|x| x.0),
                p.asymptote.map(|x| x.0),
            ]
        };
        let given: Vec<usize> = (0..4)
            .filter(|&kind| self.points.iter().any(|point| values(point)[kind].is_some()))
            .collect();
        if !given.is_empty() {
            let cell =
                |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.8e}"));
            let row = |point: &BoundPoint| {
                [count(point.step)]
                    .into_iter()
                    .chain(given.iter().map(|&kind| cell(values(point)[kind])))
                    .collect()
            };
            let header: Vec<&str> =
                ["step"].into_iter().chain(given.iter().map(|&kind| KINDS[kind])).collect();
            writeln!(f)?;
            table(f, &header, &[0, 1, 2, 3, 4], self.points.iter().map(row))?;
        } else if !self.points.is_empty() && average {
            writeln!(
                f,
                "\nThere is no value at these steps. It is computed up to step 1,048,576."
            )?;
        } else if !self.points.is_empty() && self.constants.is_empty() {
            writeln!(
                f,
                "\nThere is no value at these steps. An oscillating schedule is followed up to step 100,000."
            )?;
        }
        if let Some(steps) = self.steps_for_loss {
            let quantity = if average { "an expected error" } else { "a loss" };
            writeln!(f, "\nSteps to {quantity} of {}", number(steps.loss, 6))?;
            let found: Vec<_> = KINDS
                .iter()
                .zip([steps.exact, steps.lower, steps.upper, steps.asymptote])
                .filter_map(|(kind, step)| Some(vec![kind.to_string(), count(step?)]))
                .collect();
            if self.constants.get("floor").is_some_and(|&floor| floor > steps.loss) {
                writeln!(f, "  never: the error stays above its floor")?
            } else if found.is_empty() {
                writeln!(f, "  more than can be computed")?
            } else {
                table(f, &["by the", "steps"], &[1], found)?
            }
        }
        Ok(())
    }
}

fn attainability(attainable: bool) -> &'static str {
    if attainable {
        "zeta > 1, so the solution stays bounded as the problem grows"
    } else {
        "zeta <= 1, so the solution may grow without bound as the problem does"
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        section(f, "Problem", describe(&self.problem))?;
        let partial = format!(
            "{} products did not find all of it, so these are estimates, from its Gauss rule",
            count(self.products as u64)
        );
        section(f, "Measure", [if self.complete { "known in full".into() } else { partial }])?;
        let norm = self.solution_norm.map(|norm| format!("its norm is {}", number(norm, 6)));
        section(
            f,
            "Solution",
            norm.into_iter()
                .chain(self.attainable.map(|attainable| attainability(attainable).into())),
        )?;
        let conditions = [
            ("target expansion: mass up to x <= Q x^zeta", self.target_expansion, "zeta"),
            ("source: sum of mass / x^zeta <= Q", self.source, "source-zeta"),
            ("decay: k-th eigenvalue <= Lambda k^-nu", self.eigenvalue_decay, "nu"),
        ];
        let remedy = |option| format!("no fit: give {}", self.problem.interface.option(option, ""));
        let row = |(name, check, option): (&str, Option<Check>, _)| match check {
            None => vec![name.into(), "-".into(), "-".into(), remedy(option)],
            Some(Check { exponent, smallest_constant, constant, holds }) => {
                let verdict = constant.map(|constant| {
                    format!(
                        "{} with {}",
                        if holds == Some(true) { "holds" } else { "fails" },
                        number(constant, 6)
                    )
                });
                vec![
                    name.into(),
                    number(exponent, 4),
                    number(smallest_constant, 6),
                    verdict.unwrap_or_default(),
                ]
            }
        };
        writeln!(f)?;
        table(f, &["condition", "exponent", "smallest constant", ""], &[1, 2], conditions.map(row))
    }
}

impl fmt::Display for Lemma {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (expansion, source) = (self.target_expansion, self.source);
        let law = format!("{} x^{}", number(expansion.q(), 6), number(expansion.zeta(), 6));
        section(
            f,
            "Expansion",
            [
                format!("the mass up to x is at most {law}, on (0, 1]"),
                attainability(self.attainable).into(),
            ],
        )?;
        section(
            f,
            "Source",
            [format!(
                "the sum of mass / x^{} is at most {}",
                number(source.zeta(), 6),
                number(source.q(), 6)
            )],
        )?;
        let verdict = |first: &str, second: &str, witness: Option<String>| match witness {
            None => format!("the {first} condition implies the {second} condition"),
            Some(witness) => format!(
                "the {first} condition does not imply the {second} condition: take {witness}"
            ),
        };
        let atom = |Atom { eigenvalue, mass }| {
            format!("a mass of {} at {}", number(mass, 6), number(eigenvalue, 6))
        };
        let lines = [
            verdict(
                "expansion",
                "source",
                self.expansion_implies_source.witness.map(|_| format!("exactly {law}")),
            ),
            verdict("source", "expansion", self.source_implies_expansion.witness.map(atom)),
        ];
        section(f, "Lemma 2.1", lines)
    }
}
