//! The measures of drainit as an init.

use std::cell::RefCell;
use std::time::Duration;

use nix::sys::signal::Signal::{SIGTERM, SIGUSR1};

use crate::Result;
use crate::container::Container;
use crate::programs::{INITS, Programs};
use crate::sampling::medians;
use crate::table::{Row, Unit};
use crate::workload::{Offspring, Workload};

/// The README's command line. Any flag brings in the parser.
const FLAG: &[&str] = &["--drain-delay", "5s"];
const WITH_FLAG: &str = "The same with `--drain-delay 5s`";

/// A row from one figure for each of `INITS`.
fn row(measure: &str, unit: Unit, figures: &[f64]) -> Row {
    let peers = INITS.into_iter().zip(figures.iter().copied()).skip(1);
    Row::new(measure, unit, figures[0]).beside(peers)
}

fn against_best(measure: &str, unit: Unit, figures: &[f64]) -> Row {
    row(measure, unit, figures).ratio_to(figures[1..].iter().copied().fold(f64::MAX, f64::min))
}

fn against_tini(measure: &str, figures: &[f64]) -> Row {
    row(measure, Unit::Kibibytes, figures).ratio_to(figures[1])
}

fn start_all(programs: &Programs) -> Result<Vec<Workload>> {
    INITS
        .iter()
        .map(|init| Workload::start(programs, init))
        .collect()
}

pub fn size(programs: &Programs) -> Result<Vec<Row>> {
    let bytes = |name| Ok(std::fs::metadata(programs.path(name))?.len() as f64);
    let sizes = INITS.into_iter().map(bytes).collect::<Result<Vec<_>>>()?;
    Ok(vec![
        row("Size of `drainit`", Unit::Bytes, &sizes).targets(400_000.0, 262_144.0),
        Row::new("Size of `drainit-tls`", Unit::Bytes, bytes("drainit-tls")?).targets(1.3e6, 1e6),
    ])
}

pub fn start_to_exit(programs: &Programs) -> Result<Vec<Row>> {
    let mut commands = INITS.map(|init| programs.under(init, &[], &[])).to_vec();
    commands.push(programs.under("drainit", FLAG, &[]));
    commands.push(programs.command("workload", &[]));
    let [mut times] = medians(&commands, 2000, |command| Ok([Container::time(command)?]))?;

    let (with_flag, alone) = (times[INITS.len()], times[INITS.len() + 1]);
    times.truncate(INITS.len());
    let plain = against_best("Start to exit", Unit::Micros, &times);
    times[0] = with_flag;
    let flagged = against_best(WITH_FLAG, Unit::Micros, &times);
    Ok(vec![
        plain.beside([("no init", alone)]).targets(0.9, 0.75),
        flagged.targets(0.9, 0.75),
    ])
}

pub fn at_rest(programs: &Programs) -> Result<Vec<Row>> {
    let mut lines = INITS.map(|init| (init, &[][..])).to_vec();
    lines.push(("drainit", FLAG));
    let [resident, dirty] = medians(&lines, 101, |(init, options)| {
        let workload = Workload::start_with(programs, init, options)?;
        let memory = |name| workload.init.figure("smaps_rollup", name);
        let figures = [memory("Rss")?, memory("Private_Dirty")?];
        workload.finish()?;
        Ok(figures)
    })?;

    let workloads = start_all(programs)?;
    let sleeps = |workload: &Workload| workload.init.figure("status", "voluntary_ctxt_switches");
    let before = workloads.iter().map(sleeps).collect::<Result<Vec<_>>>()?;
    std::thread::sleep(Duration::from_millis(10_500));
    let mut wake_ups = Vec::new();
    for (workload, before) in workloads.into_iter().zip(before) {
        wake_ups.push(sleeps(&workload)? - before);
        workload.finish()?;
    }
    let with_flag = |figures: &[f64]| against_tini(WITH_FLAG, &[figures[INITS.len()], figures[1]]);
    Ok(vec![
        against_tini("RSS at rest, to tini-static", &resident).targets(0.6, 0.35),
        with_flag(&resident).targets(0.6, 0.35),
        against_tini("Private dirty memory, to tini-static", &dirty).targets(1.0, 0.6),
        with_flag(&dirty).targets(1.0, 0.6),
        row("Wake-ups in 10 s", Unit::Count, &wake_ups).targets(0.0, 0.0),
    ])
}

/// Every sample has a new init, because a real one gets few signals and so meets each one cold.
pub fn latencies(programs: &Programs) -> Result<Vec<Row>> {
    let [ordinary, exit, term, exit_after_term] = medians(&INITS, 1000, |init| {
        let run = |signal| -> Result<_> {
            let mut workload = Workload::start(programs, init)?;
            Ok((workload.forward(signal)?, workload.finish()?))
        };
        let ((ordinary, exit), (term, exit_after_term)) = (run(SIGUSR1)?, run(SIGTERM)?);
        Ok([ordinary, exit, term, exit_after_term])
    })?;
    let rows = [
        ("Forwarding USR1", ordinary),
        ("Forwarding TERM", term),
        ("Last exit to the init's exit", exit),
        ("The same after TERM", exit_after_term),
    ];
    let rows = rows.map(|(measure, times)| against_best(measure, Unit::Micros, &times));
    Ok(rows.map(|row| row.targets(1.1, 1.0)).into())
}

pub fn orphans(programs: &Programs) -> Result<Vec<Row>> {
    // Short turns, so that a noisy moment spoils one sample and not one contender, and so that an
    // init starved of CPU cannot leave enough zombies to use up the machine's process ids.
    const BATCH: u32 = 1000;
    let workloads: Vec<_> = start_all(programs)?.into_iter().map(RefCell::new).collect();
    let [cpu] = medians(&workloads, 60, |workload| {
        let mut workload = workload.borrow_mut();
        let before = workload.init.cpu()?;
        workload.make(BATCH, Offspring::Orphan)?;
        Ok([(workload.init.cpu()? - before) * f64::from(20_000 / BATCH)])
    })?;
    for workload in workloads {
        workload.into_inner().finish()?;
    }

    let mut workload = Workload::start(programs, "drainit")?;
    let before = workload.init.figure("smaps_rollup", "Anonymous")?;
    for _ in 0..200_000 / BATCH {
        workload.make(BATCH, Offspring::Orphan)?;
    }
    let growth = workload.init.figure("smaps_rollup", "Anonymous")? - before;
    workload.finish()?;
    Ok(vec![
        against_best("CPU to reap 20,000 orphans", Unit::Millis, &cpu).targets(1.1, 1.0),
        Row::new(
            "Memory growth after 200,000 orphans",
            Unit::Kibibytes,
            growth,
        )
        .targets(0.0, 0.0),
    ])
}

/// The peers have no figure here: they exit, and the kernel kills what is left.
pub fn leftovers(programs: &Programs) -> Result<Vec<Row>> {
    let measure = |(measure, kind)| {
        let [times] = medians(&[2000, 200], 9, |&count| {
            let mut workload = Workload::start(programs, "drainit")?;
            workload.make(count, kind)?;
            Ok([workload.finish()?])
        })?;
        let row = Row::new(measure, Unit::Millis, times[0]).beside([("200 of them", times[1])]);
        Ok(row.ratio_to(times[1]).targets(15.0, 10.0))
    };
    let kinds = [
        ("Stopping 2,000 leftovers in the group", Offspring::Member),
        ("Stopping 2,000 daemons outside it", Offspring::Daemon),
    ];
    kinds.into_iter().map(measure).collect()
}
