//! The results as two Markdown tables: what every init does, and what only drainit does.

use crate::programs::INITS;

/// How to show a figure. Times are given in seconds.
#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Count,
    Kibibytes,
    Seconds,
    /// Seconds of CPU in a second.
    ShareOfCore,
}

impl Unit {
    fn show(self, figure: f64) -> String {
        let whole = |figure: f64| with_commas(figure.round() as i64);
        match self {
            Self::Bytes => whole(figure) + " B",
            Self::Count => whole(figure),
            Self::Kibibytes => whole(figure) + " KiB",
            Self::Seconds if figure < 1e-3 => whole(figure * 1e6) + " µs",
            Self::Seconds if figure < 1e-2 => format!("{:.2} ms", figure * 1e3),
            Self::Seconds if figure < 1e-1 => format!("{:.1} ms", figure * 1e3),
            Self::Seconds => whole(figure * 1e3) + " ms",
            Self::ShareOfCore => format!("{:.2}% of a core", figure * 100.0),
        }
    }
}

fn with_commas(number: i64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number.abs() % 1000),
    }
}

/// Empty where the base is 0.
fn ratio(figure: f64, base: f64) -> String {
    match figure / base {
        ratio if ratio.is_finite() => format!("{ratio:.2}"),
        _ => String::new(),
    }
}

fn line(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |", Vec::from_iter(cells).join(" | "))
}

#[derive(Default)]
pub struct Tables {
    shared: Vec<String>,
    own: Vec<String>,
}

impl Tables {
    /// `figures` starts with one for each of `INITS`.
    pub fn beside_peers(&mut self, measure: &str, unit: Unit, figures: &[f64]) {
        let figures = &figures[..INITS.len()];
        let best = figures[1..].iter().copied().fold(f64::MAX, f64::min);
        let shown = figures.iter().map(|&figure| unit.show(figure));
        let ratios = [figures[1], best].map(|base| ratio(figures[0], base));
        let cells = [measure.to_owned()].into_iter().chain(shown).chain(ratios);
        self.shared.push(line(cells));
    }

    pub fn alone(&mut self, measure: &str, unit: Unit, figure: f64) {
        let (measure, figure) = (measure.to_owned(), unit.show(figure));
        self.own
            .push(line([measure, figure, String::new(), String::new()]));
    }

    pub fn beside(&mut self, measure: &str, unit: Unit, figure: f64, (name, base): (&str, f64)) {
        self.own.push(line([
            measure.to_owned(),
            unit.show(figure),
            format!("{name}: {}", unit.show(base)),
            ratio(figure, base),
        ]));
    }

    pub fn print(&self) {
        if !self.shared.is_empty() {
            let (inits, base) = (INITS.join(" | "), INITS[1]);
            println!("| Measure | {inits} | Ratio to {base} | Ratio to the best peer |");
            println!("|---|{}", "--:|".repeat(INITS.len() + 2));
            println!("{}\n", self.shared.join("\n"));
        }
        if !self.own.is_empty() {
            println!("| Measure | drainit | Beside it | Ratio |\n|---|--:|---|--:|");
            println!("{}", self.own.join("\n"));
        }
    }
}
