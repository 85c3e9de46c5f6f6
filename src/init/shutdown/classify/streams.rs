//! Which pipes are streams: those that a script has laid between two processes.
//!
//! The pipes that an application makes for its own workers are its own business. To hold them open,
//! or to hold back their readers, would break its own way of stopping.

use super::{Kind, Member, Role, Tree, programs};
use crate::signal::Signal;
use crate::snapshot::{Pipe, PipeEnd, PipeId, Reaction};

/// A shell forks the `dump` of `upload 3< <(dump)` within this many clock ticks of `upload`.
const SAME_MOMENT: u64 = 2;

pub struct Stream {
    pub id: PipeId,
    pub handle: (i32, u32),
    pub unread_bytes: usize,
    /// drainit is one more writer, until it closes its own stdout and stderr.
    pub is_own_output: bool,
    /// It is a writer's stderr, so it is a log whoever reads it.
    pub is_stderr: bool,
    /// Its writers are only there to keep it open.
    pub is_empty_by_design: bool,
    pub writers: Vec<usize>,
    pub readers: Vec<usize>,
}

impl Stream {
    /// Whether `reader` could take an end of file for the end of whole data, and commit it.
    pub fn may_be_committed_by(&self, reader: &Member) -> bool {
        !self.is_stderr && reader.kind != Kind::Filter && reader.role != Role::Relay
    }
}

pub fn find(tree: &mut Tree, pipes: &[Pipe], signal: Signal) {
    tree.streams = pipes
        .iter()
        .filter_map(|pipe| stream(tree, pipe, signal))
        .collect();
    drop_circles(tree);
    for (index, stream) in tree.streams.iter().enumerate() {
        for (ends, writes) in [(&stream.writers, true), (&stream.readers, false)] {
            for &end in ends {
                match tree.members.get_mut(end) {
                    Some(member) if writes => member.outputs.push(index),
                    Some(member) => member.inputs.push(index),
                    None => {}
                }
            }
        }
    }
}

fn stream(tree: &Tree, pipe: &Pipe, signal: Signal) -> Option<Stream> {
    let ends = |writes: bool| {
        let ends = pipe.ends.iter().filter(move |end| end.writes == writes);
        ends.filter_map(|end| {
            let index = tree.indices.get(end.process)?.1;
            Some((index, tree.members.get(index)?, end))
        })
    };
    let mut writers = Vec::new();
    let (mut is_stderr, mut is_empty_by_design) = (false, true);
    // Whether a writer has it where a shell puts pipes, and whether one would die of the signal.
    let (mut is_plumbed, mut is_fragile) = (false, false);
    let first_writer = ends(true).next().map(|(_, writer, _)| writer);
    let mut only_application = first_writer.map(|writer| writer.application);
    for (index, writer, end) in ends(true) {
        writers.push(index);
        is_stderr |= end.fd == 2;
        is_empty_by_design &= programs::is_placeholder(&writer.process.command_line);
        is_plumbed |= end.fd <= 2 || is_named_in_arguments(writer, end);
        is_fragile |= writer.process.reaction(signal) == Reaction::Dies;
        only_application = only_application.filter(|&only| only == writer.application);
    }
    writers.dedup();

    let mut readers = Vec::new();
    // The ends of one process are neighbours. One that has both never sees an end of file.
    for own_ends in pipe
        .ends
        .chunk_by(|one, other| one.process == other.process)
    {
        let Some(end) = own_ends
            .first()
            .filter(|_| own_ends.iter().all(|end| !end.writes))
        else {
            continue;
        };
        let index = tree.indices.get(end.process)?.1;
        let reader = tree.members.get(index)?;
        let is_own = only_application == Some(reader.application);
        let started_together = first_writer.is_some_and(|writer| {
            let [one, other] = [writer, reader].map(|it| it.process.started.unwrap_or(0));
            one.abs_diff(other) <= SAME_MOMENT
        });
        let is_stream = match end.fd {
            _ if pipe.is_named => true,
            0 => !is_own || is_plumbed || is_fragile,
            // A shell reads the output of `$(step)` there, and a runner that of its steps.
            _ if reader.role.is_wrapper() => false,
            _ if pipe.is_held || is_named_in_arguments(reader, end) => true,
            _ if !end.survives_exec || writers.is_empty() => false,
            _ => !is_own || (is_plumbed && started_together),
        };
        readers.extend(is_stream.then_some(index));
    }
    (!readers.is_empty()).then_some(Stream {
        id: pipe.id,
        handle: pipe.handle,
        unread_bytes: pipe.unread_bytes,
        is_own_output: pipe.is_own_output,
        is_stderr,
        is_empty_by_design,
        writers,
        readers,
    })
}

/// Process substitution hands a pipe over as an argument such as `/dev/fd/63`.
fn is_named_in_arguments(member: &Member, end: &PipeEnd) -> bool {
    let name = format!("/fd/{}\0", end.fd);
    (member.process.command_line.windows(name.len())).any(|part| part == name.as_bytes())
}

/// Processes that feed each other are not each other's readers, or each would wait for the other.
fn drop_circles(tree: &mut Tree) {
    let count = tree.members.len();
    let downstream = past_a_circle(count, &tree.streams, |stream| {
        (&stream.writers, &stream.readers)
    });
    let upstream = past_a_circle(count, &tree.streams, |stream| {
        (&stream.readers, &stream.writers)
    });
    let is_in_circle = |&index: &usize| {
        (downstream.get(index).zip(upstream.get(index)))
            .is_some_and(|(&down, &up)| down > 0 && up > 0)
    };
    for stream in &mut tree.streams {
        if stream.writers.iter().any(is_in_circle) {
            stream.readers.retain(|reader| !is_in_circle(reader));
        }
    }
}

/// For each member, how many of the streams that lead to it are reached from a circle. It removes
/// members that no stream leads to until none is left, so its cost is in line with the pipeline.
fn past_a_circle(
    count: usize,
    streams: &[Stream],
    from_and_to: fn(&Stream) -> (&[usize], &[usize]),
) -> Vec<usize> {
    let mut incoming = vec![0usize; count];
    let mut outgoing = vec![Vec::new(); count];
    let mut sources_left = Vec::new();
    for (index, (from, to)) in streams.iter().map(from_and_to).enumerate() {
        sources_left.push(from.len());
        for &source in from {
            outgoing
                .get_mut(source)
                .into_iter()
                .for_each(|list| list.push(index));
        }
        for &target in to.iter().filter(|_| !from.is_empty()) {
            incoming
                .get_mut(target)
                .into_iter()
                .for_each(|n| *n = n.saturating_add(1));
        }
    }
    let reaches_zero = |counts: &mut [usize], index: usize| {
        counts.get_mut(index).is_some_and(|count| {
            *count = count.saturating_sub(1);
            *count == 0
        })
    };
    let mut free: Vec<usize> = (0..count)
        .filter(|&index| incoming.get(index) == Some(&0))
        .collect();
    while let Some(member) = free.pop() {
        for &index in outgoing.get(member).into_iter().flatten() {
            if let Some(stream) = streams
                .get(index)
                .filter(|_| reaches_zero(&mut sources_left, index))
            {
                let targets = from_and_to(stream).1.iter().copied();
                free.extend(targets.filter(|&target| reaches_zero(&mut incoming, target)));
            }
        }
    }
    incoming
}
