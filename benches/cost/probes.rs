//! The measure of drainit as an exec probe.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};

use crate::Result;
use crate::container::Container;
use crate::programs::Programs;
use crate::sampling::medians;
use crate::table::{Row, Unit};

/// Answers at once, so that the time is the client's.
fn serve(listener: &TcpListener, requests: &Sender<()>) -> io::Result<()> {
    loop {
        let (mut stream, _) = listener.accept()?;
        for line in BufReader::new(&stream).lines() {
            if line?.is_empty() {
                break;
            }
        }
        requests.send(()).map_err(io::Error::other)?;
        stream
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nok\n")?;
    }
}

pub fn http(programs: &Programs) -> Result<Vec<Row>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/healthz", listener.local_addr()?);
    let (sender, requests) = channel();
    std::thread::spawn(move || serve(&listener, &sender));

    let commands = [
        programs.command("drainit", &["probe", &url]),
        programs.command("busybox", &["wget", "-q", "-O", "/dev/null", &url]),
        programs.command("curl", &["-fsS", "-o", "/dev/null", &url]),
        programs.command("drainit", &["probe", "--timeout", "2s", &url]),
    ];
    let [times] = medians(&commands, 1000, |command| {
        let time = Container::time(command)?;
        match requests.try_iter().count() {
            1 => Ok([time]),
            count => Err(format!("{} made {count} requests", command[0]).into()),
        }
    })?;
    let row = |measure, ours, peer, time| {
        let row = Row::new(measure, Unit::Micros, ours);
        row.beside([(peer, time)]).ratio_to(time)
    };
    Ok(vec![
        row(
            "HTTP probe, to busybox wget",
            times[0],
            "busybox wget",
            times[1],
        )
        .targets(0.9, 0.6),
        row(
            "The same with `--timeout 2s`",
            times[3],
            "busybox wget",
            times[1],
        )
        .targets(0.9, 0.6),
        row("HTTP probe, to curl", times[0], "curl", times[2]).targets(0.2, 0.1),
    ])
}
