//! The measures of what every init does.

use std::cell::RefCell;
use std::time::Duration;

use nix::sys::signal::Signal::{SIGTERM, SIGUSR1};

use crate::Result;
use crate::container::Container;
use crate::programs::{INITS, Programs};
use crate::sampling::medians;
use crate::table::{Tables, Unit};
use crate::workload::{Offspring, Workload};

/// Any flag brings in the parser.
const FLAG: &[&str] = &["--drain-delay", "5s"];

/// Two rows, from a figure for each of `INITS` and then one for drainit with `FLAG`.
fn without_and_with_flag(tables: &mut Tables, measure: &str, unit: Unit, mut figures: Vec<f64>) {
    tables.beside_peers(measure, unit, &figures);
    figures[0] = figures[INITS.len()];
    let measure = format!("The same with `{}`", FLAG.join(" "));
    tables.beside_peers(&measure, unit, &figures);
}

fn start_all(programs: &Programs) -> Result<Vec<Workload>> {
    INITS
        .iter()
        .map(|init| Workload::start(programs, init, &[]))
        .collect()
}

pub fn size(programs: &Programs, tables: &mut Tables) -> Result<()> {
    let bytes = |name| Ok(std::fs::metadata(programs.path(name))?.len() as f64);
    let sizes = INITS.into_iter().map(bytes).collect::<Result<Vec<_>>>()?;
    tables.beside_peers("Size", Unit::Bytes, &sizes);
    tables.alone("Size of `drainit-tls`", Unit::Bytes, bytes("drainit-tls")?);
    Ok(())
}

pub fn start_to_exit(programs: &Programs, tables: &mut Tables) -> Result<()> {
    let mut commands = INITS.map(|init| programs.under(init, &[], &[])).to_vec();
    commands.push(programs.under("drainit", FLAG, &[]));
    commands.push(programs.command("workload", &[]));
    let [times] = medians(&commands, 1500, |command| Ok([Container::time(command)?]))?;
    let no_init = ("no init", times[INITS.len() + 1]);
    tables.beside("Start to exit", Unit::Seconds, times[0], no_init);
    without_and_with_flag(tables, "Start to exit", Unit::Seconds, times);
    Ok(())
}

pub fn at_rest(programs: &Programs, tables: &mut Tables) -> Result<()> {
    let mut lines = INITS.map(|init| (init, &[][..])).to_vec();
    lines.push(("drainit", FLAG));
    let [resident, dirty] = medians(&lines, 101, |(init, options)| {
        let workload = Workload::start(programs, init, options)?;
        let memory = |name| workload.init.process().figure("smaps_rollup", name);
        let figures = [memory("Rss")?, memory("Private_Dirty")?];
        workload.finish()?;
        Ok(figures)
    })?;
    without_and_with_flag(tables, "RSS at rest", Unit::Kibibytes, resident);
    without_and_with_flag(tables, "Private dirty memory", Unit::Kibibytes, dirty);

    let workloads = start_all(programs)?;
    let sleeps = |workload: &Workload| workload.init.process().sleeps();
    let before = workloads.iter().map(sleeps).collect::<Result<Vec<_>>>()?;
    std::thread::sleep(Duration::from_millis(10_500));
    let mut wake_ups = Vec::new();
    for (workload, before) in workloads.into_iter().zip(before) {
        wake_ups.push(sleeps(&workload)? - before);
        workload.finish()?;
    }
    tables.beside_peers("Wake-ups in 10 s", Unit::Count, &wake_ups);
    Ok(())
}

/// Every sample has a new init, because a real one gets few signals and so meets each one cold.
pub fn latencies(programs: &Programs, tables: &mut Tables) -> Result<()> {
    let [ordinary, exit, term, exit_after_term] = medians(&INITS, 600, |init| {
        let run = |signal| -> Result<_> {
            let mut workload = Workload::start(programs, init, &[])?;
            let forwarding = workload.forward(signal)?;
            workload.settle()?;
            Ok((forwarding, workload.finish()?))
        };
        let ((ordinary, exit), (term, exit_after_term)) = (run(SIGUSR1)?, run(SIGTERM)?);
        Ok([ordinary, exit, term, exit_after_term])
    })?;
    for (measure, times) in [
        ("Forwarding USR1", ordinary),
        ("Forwarding TERM", term),
        ("Last exit to the init's exit", exit),
        ("The same after TERM", exit_after_term),
    ] {
        tables.beside_peers(measure, Unit::Seconds, &times);
    }
    Ok(())
}

pub fn orphans(programs: &Programs, tables: &mut Tables) -> Result<()> {
    // Short turns, so that a noisy moment spoils one sample and not one contender, and so that an
    // init starved of CPU cannot leave enough zombies to use up the machine's process ids.
    const BATCH: u32 = 1000;
    let workloads: Vec<_> = start_all(programs)?.into_iter().map(RefCell::new).collect();
    let [cpu] = medians(&workloads, 40, |workload| {
        let mut workload = workload.borrow_mut();
        let before = workload.init.process().cpu()?;
        workload.make(BATCH, Offspring::Orphan)?;
        Ok([(workload.init.process().cpu()? - before) * f64::from(20_000 / BATCH)])
    })?;
    for workload in workloads {
        workload.into_inner().finish()?;
    }
    tables.beside_peers("CPU to reap 20,000 orphans", Unit::Seconds, &cpu);

    let mut workload = Workload::start(programs, "drainit", &[])?;
    let init = workload.init.process();
    let before = init.figure("smaps_rollup", "Anonymous")?;
    for _ in 0..200_000 / BATCH {
        workload.make(BATCH, Offspring::Orphan)?;
    }
    let growth = init.figure("smaps_rollup", "Anonymous")? - before;
    workload.finish()?;
    tables.alone(
        "Memory growth after 200,000 orphans",
        Unit::Kibibytes,
        growth,
    );
    Ok(())
}
