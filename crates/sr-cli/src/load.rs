//! Reads the files that the flags name, and makes the problem.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sr_algos::Problem;
use sr_analysis::text::{Interface, Wording};
use sr_analysis::{Builder, Entries, Error, Input, Note, Rows, Subject, ThisProcess};
use sr_io::{Dataset, Matrix, Origin, Schema, Selection, held_out_from, read_dataset};
use sr_measure::Form;
use sr_operator::{Dense, Float, Operator, Transpose, memory};

use crate::host::Processes;
use crate::problem::ProblemArgs;
use crate::progress::Status;

/// The flags that name a problem with no matrix, and so take no others.
const WHOLE: [&str; 4] = ["--spectrum", "--power-law", "--demo", "--probe"];

pub struct Loaded {
    pub subject: Subject<'static>,
    /// How the file's columns became its features and targets.
    pub schema: Schema,
    /// The rows of the held-out file that the subject lacks, in order.
    pub dropped: Vec<usize>,
}

/// Whether a command needs a target. An optional one that is not named is 0.
#[derive(Clone, Copy)]
pub enum Target {
    Needed,
    Optional,
}

/// A matrix that was read from a file.
pub struct Read(pub Matrix);

impl Entries<'static> for Read {
    fn rectangular(self) -> Result<Box<dyn Transpose>, sr_operator::Error> {
        Ok(self.0.into_rectangular()?)
    }

    fn symmetric(self, float: Float) -> Result<Box<dyn Operator>, sr_operator::Error> {
        Ok(self.0.into_symmetric_as(float)?)
    }

    fn dense(self) -> Result<Dense, Error> {
        Ok(self.0.into_dense()?)
    }
}

impl ProblemArgs {
    pub fn builder(&self) -> Builder {
        Builder {
            ridges: self.ridge.clone(),
            intercept: self.intercept,
            kernel: self.kernel,
            lengthscale: self.lengthscale,
            scaling: self.scale,
            precision: self.precision.map(|name| name.0),
            loss_scale: self.loss_scale,
            interface: Interface::Command,
            ..Builder::default()
        }
    }

    /// The file of the matrix or the samples, if there is one.
    fn matrix_file(&self) -> Option<(Rows, &Path)> {
        let files = [
            (Rows::Matrix(Form::Design), &self.design),
            (Rows::Matrix(Form::Gram), &self.gram),
            (Rows::Matrix(Form::Hessian), &self.hessian),
            (Rows::Samples, &self.data),
        ];
        files.into_iter().find_map(|(rows, path)| Some((rows, path.as_deref()?)))
    }

    pub fn load(&self, status: &Status) -> Result<Loaded> {
        self.load_with(&self.builder(), Target::Needed, status)
    }

    /// `builder` is [`Self::builder`], with what the command adds to it.
    pub fn load_with(&self, builder: &Builder, target: Target, status: &Status) -> Result<Loaded> {
        self.check()?;
        // The limit holds until the command ends.
        std::mem::forget(self.memory.map(memory::Budget::new));
        status.say("reading");
        match self.matrix_file() {
            Some(file) => self.load_files(builder, file, target, status),
            None => Ok(Loaded {
                subject: self.load_whole(builder)?,
                schema: Schema::default(),
                dropped: Vec::new(),
            }),
        }
    }

    /// Refuses flags that do not go together.
    fn check(&self) -> Result<()> {
        self.builder().check(self.matrix_file().map(|(rows, _)| rows))?;
        ensure!(
            self.data.is_some() || self.design.is_some() || self.rows.is_none(),
            "--rows applies only to --data and --design; drop it"
        );
        // A spectrum is a table too.
        let given = self.given().filter(|flag| self.spectrum.is_none() || !self.dialect.has(flag));
        let (whole, others): (Vec<&str>, Vec<&str>) = given.partition(|flag| WHOLE.contains(flag));
        if let (Some(whole), Some(other)) = (whole.first(), others.first()) {
            bail!("{other} cannot be used with {whole}, which is a whole problem; drop it");
        }
        let from_stdin =
            self.inputs().iter().filter(|path| *path == Path::new("/dev/stdin")).count();
        ensure!(from_stdin < 2, "only one file can come from standard input; save the others");
        Ok(())
    }

    fn load_whole(&self, builder: &Builder) -> Result<Subject<'static>> {
        let mut notes = Vec::new();
        let input: Input<Read> = match (&self.spectrum, &self.probe, self.power_law) {
            (Some(path), ..) => {
                let atoms;
                (atoms, notes) = self.dialect.get().read_pairs(path)?;
                Input::Spectrum(atoms)
            }
            (_, Some(path), _) => Input::Probe(sr_io::read_text(path)?),
            (.., Some((zeta, nu, size))) => Input::PowerLaw(zeta, nu, size),
            _ if self.demo => Input::Demo,
            _ => bail!(
                "name a problem with --data, --design, --gram, --hessian, --spectrum, --power-law or --probe, or try --demo"
            ),
        };
        let flag = if self.demo { "--demo" } else { "--power-law" };
        let place = self.main_file().map_or(flag.into(), |path| path.display().to_string());
        let mut subject = builder.build(input, &ThisProcess).context(place)?;
        subject.description.notes.splice(..0, notes.into_iter().map(Note::Text));
        Ok(subject)
    }

    fn load_files(
        &self,
        builder: &Builder,
        (rows, path): (Rows, &Path),
        target: Target,
        status: &Status,
    ) -> Result<Loaded> {
        let selection = Selection {
            target: self.target.clone(),
            target_columns: self.target_column.clone(),
            ignore_columns: self.ignore_column.clone(),
            weights: self.weights.clone(),
            weight_column: self.weight_column.clone(),
            drop_missing: self.drop_missing,
            one_hot: self.one_hot,
            rows: self.rows,
            dialect: self.dialect.get(),
            square: self.gram.is_some() || self.hessian.is_some(),
            target_is_optional: matches!(target, Target::Optional),
        };
        let Dataset {
            matrix,
            images,
            rounding,
            mut targets,
            weights,
            lacks_constant,
            mut notes,
            schema,
            ..
        } = read_dataset(path, &selection)?;
        if targets.is_empty() {
            targets.push(vec![0.0; matrix.shape().0]);
        }
        let target_file = self.target.as_deref().unwrap_or(path);
        for target in &targets {
            Problem::check_target(target, matrix.shape().0).with_context(|| {
                format!("{} as the target of {}", target_file.display(), path.display())
            })?;
        }
        let test_target = self.test_target.as_deref().map(Origin::File);
        let read = |path| {
            held_out_from(
                Origin::File(path),
                test_target,
                self.test_rows,
                &schema,
                &selection.dialect,
            )
        };
        let held_out = self.test_data.as_deref().map(read).transpose()?;
        let dropped = held_out.as_ref().map_or(Vec::new(), |data| data.dropped.clone());
        notes.extend(
            held_out
                .iter()
                .flat_map(|data| &data.notes)
                .map(|note| format!("held-out data: {note}")),
        );

        if rows == Rows::Samples {
            status.say("building the kernel");
        }
        let held_out = held_out.map(|data| (Read(data.matrix), data.targets));
        let input = Input::Matrix {
            rows,
            train: (Read(matrix), targets),
            held_out,
            rounding,
            weights,
            lacks_constant,
            images,
        };
        let built = builder.build(input, &Processes { status, memory: self.memory });
        let mut subject = built.map_err(|error| explain(error, self))?;
        subject.description.notes.splice(..0, notes.into_iter().map(Note::Text));
        Ok(Loaded { subject, schema, dropped })
    }
}

/// Adds the file, and the flag that helps, to an error about the problem's matrix.
pub fn explain(error: Error, args: &ProblemArgs) -> anyhow::Error {
    use sr_algos::Error::Operator;
    use sr_operator::Error::Memory;
    let Error::Problem(cause) = &error else { return error.into() };
    let remedy = match *cause {
        Operator(Memory { .. }) if args.memory.is_some() => ", or raise --memory",
        Operator(Memory { .. }) if args.data.is_some() || args.design.is_some() => " with --rows",
        sr_algos::Error::Parameter(_) | Operator(sr_operator::Error::Parameter { .. }) => {
            return error.into();
        }
        _ => "",
    };
    let file = args.main_file().map_or(String::new(), |path| format!("{}: ", path.display()));
    anyhow!("{file}{}{remedy}", error.words(Interface::Command))
}
