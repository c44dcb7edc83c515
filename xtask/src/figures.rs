//! Regenerates the papers' figures through the public API.

mod average;
mod bounds;
mod kernel;
mod methods;
mod mnist;
mod network;
mod polynomials;
mod slopes;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use sr_report::plot::Chart;

use self::mnist::Mnist;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Name {
    /// The spectrum of MNIST's kernel, and gradient descent on it
    #[value(name = "1")]
    Spectrum,
    /// A flattened polynomial
    #[value(name = "3")]
    Flattening,
    /// The cycle of steepest descent
    #[value(name = "4")]
    Cycle,
    /// Bounds on MNIST
    #[value(name = "5")]
    Bounds,
    /// Eight methods on the diagonal problem
    #[value(name = "6-left")]
    Diagonal,
    /// The same on MNIST's kernel
    #[value(name = "6-right")]
    Kernel,
    /// A real network
    #[value(name = "7")]
    Network,
    /// The polynomials of plain and stable CG
    #[value(name = "8")]
    Conjugate,
    /// Average-case methods
    Slides,
    /// Real runs over their forecasts
    Readme,
}

#[derive(clap::Args)]
pub struct Args {
    /// The figures to draw [default: all]
    figures: Vec<Name>,
    /// The folder with MNIST's four gzipped IDX files
    #[arg(long, value_name = "DIR")]
    mnist: Option<PathBuf>,
    /// Where to write them [default: docs/figures]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also write each plot's numbers as CSV
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    sizes: Sizes,
}

/// Each figure has its own defaults, which docs/experiments.md gives.
#[derive(Clone, Copy, clap::Args)]
struct Sizes {
    /// Unknowns in the slides' dense random problems
    #[arg(long, value_parser = at_least::<100>)]
    dimension: Option<usize>,
    /// Unknowns in the diagonal problem
    #[arg(long, value_parser = at_least::<100>)]
    size: Option<usize>,
    /// MNIST images to train on
    #[arg(long, value_parser = at_least::<200>)]
    rows: Option<usize>,
    /// Steps of each run
    #[arg(long, value_parser = at_least::<15>)]
    steps: Option<usize>,
    /// Hidden units in the network
    #[arg(long, value_parser = at_least::<1>)]
    width: Option<usize>,
}

fn at_least<const LEAST: usize>(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|&size| size >= LEAST)
        .ok_or(format!("give a whole number, at least {LEAST}"))
}

/// A figure's panels, and the lines that report its numbers.
#[derive(Default)]
struct Figure {
    charts: Vec<Chart>,
    findings: Vec<String>,
}

/// `None` if the figure needs MNIST, and there is none.
fn draw(name: Name, sizes: Sizes, mnist: Option<&Mnist>) -> Option<Result<Figure>> {
    Some(match name {
        Name::Spectrum => kernel::spectrum(mnist?, sizes),
        Name::Flattening => polynomials::flattening(),
        Name::Cycle => polynomials::cycle(sizes),
        Name::Bounds => bounds::figure(mnist?, sizes),
        Name::Diagonal => methods::on_diagonal(sizes),
        Name::Kernel => methods::on_kernel(mnist?, sizes),
        Name::Network => network::figure(mnist?, sizes),
        Name::Conjugate => polynomials::conjugate(sizes),
        Name::Slides => average::figure(sizes),
        Name::Readme => kernel::runs_over_forecasts(mnist?, sizes),
    })
}

pub fn run(args: Args) -> Result<()> {
    let mnist = args.mnist.map(Mnist::new).transpose()?;
    let out = args.out.unwrap_or_else(|| crate::root().join("docs/figures"));
    std::fs::create_dir_all(&out).with_context(|| out.display().to_string())?;
    for &name in if args.figures.is_empty() { Name::value_variants() } else { &args.figures } {
        let (label, start) =
            (name.to_possible_value().unwrap_or_default().get_name().to_owned(), Instant::now());
        let Some(figure) = draw(name, args.sizes, mnist.as_ref()) else {
            println!("Figure {label}: skipped. {}", mnist::WHERE);
            continue;
        };
        let figure = figure.with_context(|| format!("figure {label}"))?;
        for chart in &figure.charts {
            for (extension, text) in
                [("svg", Some(chart.svg())), ("csv", args.csv.then(|| chart.csv()))]
            {
                let path = out.join(format!("{}.{extension}", chart.name));
                text.map_or(Ok(()), |text| std::fs::write(&path, text))
                    .with_context(|| path.display().to_string())?;
            }
        }
        println!("Figure {label}: {:.0} s", start.elapsed().as_secs_f64());
        figure.findings.iter().for_each(|line| println!("  {line}"));
    }
    Ok(())
}
