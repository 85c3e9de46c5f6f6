//! The measures of drainit as an exec probe.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};

use crate::Result;
use crate::container::Container;
use crate::programs::Programs;
use crate::sampling::medians;
use crate::table::{Tables, Unit};
use crate::workload::{Offspring, Workload};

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

pub fn http(programs: &Programs, tables: &mut Tables) -> Result<()> {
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
    let [times] = medians(&commands, 600, |command| {
        let time = Container::time(command)?;
        match requests.try_iter().count() {
            1 => Ok([time]),
            count => Err(format!("{} made {count} requests", command[0]).into()),
        }
    })?;
    let wget = ("busybox wget", times[1]);
    tables.beside("HTTP probe", Unit::Seconds, times[0], ("curl", times[2]));
    tables.beside("HTTP probe", Unit::Seconds, times[0], wget);
    tables.beside(
        "The same with `--timeout 2s`",
        Unit::Seconds,
        times[3],
        wget,
    );
    Ok(())
}

pub fn ready(programs: &Programs, tables: &mut Tables) -> Result<()> {
    let with_processes = |count: u32| -> Result<_> {
        let mut workload = Workload::start(programs, "drainit", &[])?;
        workload.make(count - 1, Offspring::Idle)?;
        Ok(workload)
    };
    let command = programs.command("drainit", &["probe", "--ready"]);
    let containers = [with_processes(1000)?, with_processes(10)?];
    let [times] = medians(&containers, 200, |workload| {
        Ok([workload.init.time_inside(&command)?])
    })?;
    let measure = "`probe --ready` among 1,000 processes";
    tables.beside(measure, Unit::Seconds, times[0], ("10", times[1]));
    Ok(())
}
