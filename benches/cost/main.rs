//! What drainit costs beside the tools it replaces, as a Markdown table. Run it with `benches/run`.

mod container;
mod inits;
#[path = "../../tests/common/namespace.rs"]
mod namespace;
mod probes;
mod programs;
mod sampling;
mod table;
mod workload;

use programs::Programs;
use table::Row;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Measure = fn(&Programs) -> Result<Vec<Row>>;

const MEASURES: [(&str, Measure); 7] = [
    ("size", inits::size),
    ("start", inits::start_to_exit),
    ("rest", inits::at_rest),
    ("signals", inits::latencies),
    ("orphans", inits::orphans),
    ("leftovers", inits::leftovers),
    ("probe", probes::http),
];

fn main() -> Result<()> {
    let (flags, chosen): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .partition(|word| word == "--bench" || word == "--any-cpu");
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    let names = MEASURES.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|word| !names.contains(&word.as_str())) {
        return Err(format!(
            "{unknown} is neither --any-cpu nor one of {}",
            names.join(", ")
        )
        .into());
    }
    namespace::isolate();
    if !flags.iter().any(|flag| flag == "--any-cpu") {
        sampling::stay_on_one_cpu()?;
    }

    let programs = Programs::gather()?;
    println!("{}", table::HEADER);
    for (name, measure) in MEASURES {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            for row in measure(&programs).map_err(|error| format!("{name}: {error}"))? {
                println!("{row}");
            }
        }
    }
    Ok(())
}
