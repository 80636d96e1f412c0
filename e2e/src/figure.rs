//! The results of benchmarks, and their Markdown tables.

use std::fmt;
use std::time::Duration;

/// One result.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What was measured, with its unit.
    pub measure: String,
    /// How much it was.
    pub value: f64,
}

impl Figure {
    /// The first lines of a table whose rows are figures.
    pub const HEADER: &str = "| measure | value |\n| --- | ---: |";

    pub(crate) fn new(measure: impl Into<String>, value: f64) -> Self {
        Self { measure: measure.into(), value }
    }

    /// A time.
    pub fn seconds(measure: impl fmt::Display, time: Duration) -> Self {
        Self::new(format!("{measure}, s"), time.as_secs_f64())
    }

    /// A size.
    pub fn mebibytes(measure: impl fmt::Display, bytes: u64) -> Self {
        Self::new(format!("{measure}, MiB"), bytes as f64 / f64::from(1 << 20))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "| {:76} | {:>8} |", self.measure, three_digits(self.value))
    }
}

/// The figures of one side, or of two with the ratio of the first to the second.
#[derive(Clone, Debug, Default)]
pub struct Comparison(pub Vec<(&'static str, Vec<Figure>)>);

impl Comparison {
    /// Each side's value of a measure, where it has one.
    pub fn values(&self, measure: &str) -> Vec<Option<f64>> {
        let value = |figures: &[Figure]| {
            figures.iter().find(|figure| figure.measure == measure).map(|figure| figure.value)
        };
        self.0.iter().map(|(_, figures)| value(figures)).collect()
    }

    /// How many times the second side's value the first side's is.
    pub fn ratio(&self, measure: &str) -> Option<f64> {
        let [Some(first), Some(second)] = self.values(measure)[..] else { return None };
        Some(first / second)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_ratios = self.0.len() == 2;
        let mut row = |measure: &str, cells: &mut dyn Iterator<Item = String>| {
            let cells: String = cells.map(|cell| format!(" {cell:>9} |")).collect();
            writeln!(formatter, "| {measure:60} |{cells}")
        };
        let headings = self.0.iter().map(|(name, _)| *name).chain(has_ratios.then_some("ratio"));
        row("measure", &mut headings.clone().map(str::to_owned))?;
        row("---", &mut headings.map(|_| "---:".to_owned()))?;
        // The last side has every measure.
        for Figure { measure, .. } in self.0.last().into_iter().flat_map(|(_, figures)| figures) {
            let ratio = has_ratios.then(|| self.ratio(measure));
            let values = self.values(measure).into_iter().chain(ratio);
            row(measure, &mut values.map(|value| value.map_or("-".to_owned(), three_digits)))?;
        }
        Ok(())
    }
}

/// Three significant digits, or all that are before the point.
pub(crate) fn three_digits(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.log10().floor()).clamp(0.0, 6.0) };
    format!("{value:.0$}", decimals as usize)
}
