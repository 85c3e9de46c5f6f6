//! The report's text. Fields are only ever added.

use std::fmt::{self, Display, Formatter, Write};
use std::time::Duration;

use crate::init::outcome::{Outcome, Record};
use crate::process::Status;
use crate::text::is_invisible;

/// A pipe takes this much whole, so the line never mixes with the application's output.
const LONGEST_LINE: usize = libc::PIPE_BUF;
/// Kept free for what follows the list of processes.
const TAIL: usize = 48;
/// In bytes of JSON.
const LONGEST_STRING: usize = 1024;

/// Processes that do not fit are left out, and counted.
pub fn line(outcome: &Outcome) -> String {
    let (drain, drain_end) = outcome.drain.unzip();
    let mut line = format!(
        r#"{{"verdict":"{}","exit_code":{},"signal":{},"drain_seconds":{},"drain_ended_by":{},"stop_seconds":{},"cause":{},"processes":["#,
        outcome.verdict.name(),
        outcome.exit_code,
        or_null(
            outcome
                .signal
                .or(outcome.request)
                .map(|signal| signal.to_string())
                .as_deref()
        ),
        InSeconds(drain.unwrap_or_default()),
        or_null(drain_end.map(|end| end.name())),
        InSeconds(outcome.stop.unwrap_or_default()),
        or_null(outcome.finding.as_deref()),
    );
    let mut left_out = outcome.more_processes;
    let mut separator = "";
    for record in &outcome.processes {
        let object = process(record);
        if line.len().saturating_add(object.len()) < const { LONGEST_LINE - TAIL } {
            line.push_str(separator);
            line.push_str(&object);
            separator = ",";
        } else {
            left_out = left_out.saturating_add(1);
        }
    }
    let _ = writeln!(line, r#"],"more_processes":{left_out}}}"#);
    line
}

fn process(record: &Record) -> String {
    let (pid, name, role) = (record.pid, string(&record.name), record.role);
    let mut object = format!(r#"{{"pid":{pid},"name":{name},"role":"{role}","signals":["#);
    let mut separator = "";
    for signal in &record.signals {
        let _ = write!(object, r#"{separator}"{signal}""#);
        separator = ",";
    }
    let _ = match record.end {
        Some(Status::Exited(code)) => write!(object, r#"],"exit_code":{code}}}"#),
        Some(Status::Killed(signal)) => write!(object, r#"],"died_of":"{signal}"}}"#),
        None => object.write_str("]}"),
    };
    object
}

fn or_null(text: Option<&str>) -> String {
    text.map_or("null".into(), |text| string(text.as_bytes()))
}

/// Bytes that are no UTF-8 become U+FFFD.
fn string(bytes: &[u8]) -> String {
    let mut json = String::from('"');
    for character in String::from_utf8_lossy(bytes).chars() {
        if json.len() > LONGEST_STRING {
            json.push_str("...");
            break;
        }
        let _ = match character {
            '"' | '\\' => write!(json, "\\{character}"),
            _ if character.is_control() || is_invisible(character) => {
                write!(json, "\\u{:04x}", u32::from(character))
            }
            _ => json.write_char(character),
        };
    }
    json.push('"');
    json
}

struct InSeconds(Duration);

impl Display for InSeconds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_secs(), self.0.subsec_millis())
    }
}
