//! The rows of the Markdown table, and whether each meets its targets.

use std::fmt;

pub const HEADER: &str = "| Measure | drainit | Beside it | Ratio | Must | Aim | Meets |\n\
                          |---|--:|---|--:|--:|--:|---|";

/// How to show a figure. Times are given in seconds.
#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Count,
    Kibibytes,
    Micros,
    Millis,
}

impl Unit {
    fn number(self, figure: f64) -> String {
        match self {
            Self::Bytes => with_commas(figure as u64),
            Self::Count | Self::Kibibytes => format!("{figure:.0}"),
            Self::Micros if figure < 1e-4 => format!("{:.1}", figure * 1e6),
            Self::Micros => format!("{:.0}", figure * 1e6),
            Self::Millis => format!("{:.1}", figure * 1e3),
        }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Bytes => " B",
            Self::Count => "",
            Self::Kibibytes => " KiB",
            Self::Micros => " µs",
            Self::Millis => " ms",
        }
    }
}

fn with_commas(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

pub struct Row {
    measure: String,
    unit: Unit,
    figure: f64,
    beside: Vec<String>,
    ratio: Option<f64>,
    must: f64,
    aim: f64,
}

impl Row {
    pub fn new(measure: &str, unit: Unit, figure: f64) -> Self {
        let measure = measure.to_owned();
        Self {
            measure,
            unit,
            figure,
            beside: Vec::new(),
            ratio: None,
            must: 0.0,
            aim: 0.0,
        }
    }

    pub fn beside<'a>(mut self, others: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        for (name, figure) in others {
            self.beside
                .push(format!("{name}: {}", self.unit.number(figure)));
        }
        self
    }

    pub fn ratio_to(self, figure: f64) -> Self {
        Self {
            ratio: Some(self.figure / figure),
            ..self
        }
    }

    /// Upper limits on the ratio, or on the figure itself in a row without one.
    pub fn targets(self, must: f64, aim: f64) -> Self {
        Self { must, aim, ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let judged = self.ratio.unwrap_or(self.figure);
        let meets = match (judged <= self.must, judged <= self.aim) {
            (true, true) => "aim",
            (true, false) => "must",
            (false, _) => "**neither**",
        };
        let limit = |limit: f64| match self.ratio {
            Some(_) => limit.to_string(),
            None => self.unit.number(limit),
        };
        let cells = [
            self.measure.clone(),
            self.unit.number(self.figure) + self.unit.suffix(),
            self.beside.join("; "),
            self.ratio
                .map(|ratio| format!("{ratio:.2}"))
                .unwrap_or_default(),
            limit(self.must),
            limit(self.aim),
            meets.to_owned(),
        ];
        write!(out, "| {} |", cells.join(" | "))
    }
}
