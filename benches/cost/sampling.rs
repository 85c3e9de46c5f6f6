//! Takes samples so that noise falls on every contender alike.

use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::time::ClockId;
use nix::unistd::Pid;

use crate::Result;

/// Waking an idle CPU costs more than most of what is measured, and varies more. Children inherit this.
pub fn stay_on_one_cpu() -> Result<()> {
    let mut cpus = CpuSet::new();
    cpus.set(sched_getcpu()?)?;
    Ok(sched_setaffinity(Pid::this(), &cpus)?)
}

/// A clock's reading, in seconds.
pub fn seconds(clock: ClockId) -> nix::Result<f64> {
    Ok(std::time::Duration::from(clock.now()?).as_secs_f64())
}

pub fn now() -> nix::Result<f64> {
    seconds(ClockId::CLOCK_MONOTONIC)
}

/// Samples every contender once a round, in a new order each time, after a tenth as many rounds of
/// warm-up. A sample has `FIGURES` figures, and the result is each figure's median by contender.
pub fn medians<T, const FIGURES: usize>(
    contenders: &[T],
    rounds: usize,
    mut sample: impl FnMut(&T) -> Result<[f64; FIGURES]>,
) -> Result<[Vec<f64>; FIGURES]> {
    let mut turns: Vec<_> = contenders.iter().enumerate().collect();
    let mut samples = vec![Vec::new(); contenders.len()];
    for round in 0..rounds + rounds.div_ceil(10) {
        fastrand::shuffle(&mut turns);
        for &(index, contender) in &turns {
            let figures = sample(contender)?;
            if round >= rounds.div_ceil(10) {
                samples[index].push(figures);
            }
        }
    }
    Ok(std::array::from_fn(|figure| {
        let median = |samples: &mut Vec<[f64; FIGURES]>| {
            samples.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
            samples[samples.len() / 2][figure]
        };
        samples.iter_mut().map(median).collect()
    }))
}
