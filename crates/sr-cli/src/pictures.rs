//! The flags that save a result's page and its plots.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sr_io::Destination;
use sr_report::Page;

use crate::problem::ProblemArgs;

#[derive(clap::Args)]
pub struct PictureArgs {
    /// Write the result and its plots as one page, which opens offline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write each plot as SVG, and its numbers as CSV, in this folder
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

/// Places that are known to be writable.
pub struct Pictures<'a> {
    report: Option<Destination>,
    plots: Option<&'a Path>,
    keep: &'a [&'a Path],
}

impl PictureArgs {
    pub fn is_given(&self) -> bool {
        self.report.is_some() || self.plots.is_some()
    }

    /// Makes the folder of the plots. Do so before checking any output, since others may go there too.
    pub fn make_folder(&self) -> Result<()> {
        self.plots.iter().try_for_each(|folder| {
            std::fs::create_dir_all(folder).with_context(|| {
                format!("{}: cannot make this folder; choose another", folder.display())
            })
        })
    }

    /// Checks the paths, once the folder is made. No file in `keep` will be overwritten.
    pub fn check<'a>(&'a self, keep: &'a [&'a Path]) -> Result<Pictures<'a>> {
        if let Some(folder) = &self.plots {
            for name in Page::CHARTS {
                Destination::new(&folder.join(format!("{name}.csv")), &["csv"], keep)?;
            }
        }
        let report =
            self.report.as_deref().map(|path| Destination::new(path, &["html", "htm"], keep));
        Ok(Pictures { report: report.transpose()?, plots: self.plots.as_deref(), keep })
    }
}

impl Pictures<'_> {
    pub fn write(&self, mut page: Page, problem: &ProblemArgs) -> Result<()> {
        page.source = problem.source();
        if let Some(report) = &self.report {
            report.write(&page.html())?;
        }
        for (folder, chart) in
            self.plots.iter().flat_map(|folder| page.charts().map(move |chart| (folder, chart)))
        {
            for (extension, text) in [("svg", chart.svg()), ("csv", chart.csv())] {
                let path = folder.join(format!("{}.{extension}", chart.name));
                Destination::new(&path, &[extension], self.keep)?.write(&text)?;
            }
        }
        Ok(())
    }
}
