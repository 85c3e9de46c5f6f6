//! Who writes to whose stdin.

use crate::process::{PipeId, Process};

/// The pipes between some processes, which are known by their index.
pub struct Plumbing<'a> {
    processes: &'a [Process],
    /// Both sorted by pipe.
    writers: Vec<(PipeId, usize)>,
    readers: Vec<(PipeId, usize)>,
}

impl<'a> Plumbing<'a> {
    pub fn new(processes: &'a [Process]) -> Self {
        let (mut writers, mut readers) = (Vec::new(), Vec::new());
        for (index, process) in processes.iter().enumerate() {
            writers.extend(process.outputs.iter().map(|&pipe| (pipe, index)));
            readers.extend(process.input.map(|input| (input.pipe, index)));
        }
        writers.sort_unstable();
        readers.sort_unstable();
        Self {
            processes,
            writers,
            readers,
        }
    }

    /// The processes that `reader` has to outlive. A writer that it feeds in turn does not count,
    /// or each would wait for the other.
    pub fn writers_to(&self, reader: usize) -> impl Iterator<Item = usize> {
        let input = self.processes.get(reader).and_then(|process| process.input);
        let writers = input.map_or(&[][..], |input| on_pipe(&self.writers, input.pipe));
        let fed = if writers.is_empty() {
            Vec::new()
        } else {
            self.fed_by(reader)
        };
        writers
            .iter()
            .map(|&(_, writer)| writer)
            .filter(move |writer| !fed.contains(writer))
    }

    /// `source`, and everybody whom its output reaches.
    fn fed_by(&self, source: usize) -> Vec<usize> {
        reachable(source, &|index| {
            let outputs = self
                .processes
                .get(index)
                .into_iter()
                .flat_map(|process| &process.outputs);
            outputs
                .flat_map(|&pipe| on_pipe(&self.readers, pipe))
                .map(|&(_, reader)| reader)
                .collect()
        })
    }
}

/// `start`, and every node that a path leads to.
pub fn reachable(start: usize, neighbours: &dyn Fn(usize) -> Vec<usize>) -> Vec<usize> {
    let mut found = vec![start];
    let mut unvisited = vec![start];
    while let Some(node) = unvisited.pop() {
        for neighbour in neighbours(node) {
            if !found.contains(&neighbour) {
                found.push(neighbour);
                unvisited.push(neighbour);
            }
        }
    }
    found
}

fn on_pipe(ends: &[(PipeId, usize)], pipe: PipeId) -> &[(PipeId, usize)] {
    let range = ends.partition_point(|end| end.0 < pipe)..ends.partition_point(|end| end.0 <= pipe);
    ends.get(range).unwrap_or_default()
}
