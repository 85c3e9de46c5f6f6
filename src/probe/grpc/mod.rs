//! The gRPC check: one call of `grpc.health.v1.Health/Check`.

mod fields;
mod frame;
mod message;
mod reply;
mod request;

use percent_encoding::percent_decode;

use super::excerpt::Excerpt;
use super::header::Header;
use super::stream::{Buffered, Stream};
use super::target::Target;
use reply::Reply;

/// gRPC's status codes, from 0.
const STATUS_NAMES: &str = "OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND \
    ALREADY_EXISTS PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE \
    UNIMPLEMENTED INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED";

pub fn call(stream: &mut dyn Stream, target: &Target, headers: &[Header]) -> Result<Reply, String> {
    stream.send(&request::encode(target, headers))?;
    reply::read(&mut Buffered::new(stream))
}

pub fn judge(reply: &Reply) -> Result<(), String> {
    match reply.trailers.grpc_status {
        Some(0) => judge_health(&reply.data),
        Some(code) => Err(describe_error(code, &reply.trailers.grpc_message)),
        None => Err("the call ended without a gRPC status".into()),
    }
}

fn judge_health(data: &[u8]) -> Result<(), String> {
    let name = match message::serving_status(data) {
        Some(0) => "UNKNOWN",
        Some(1) => return Ok(()),
        Some(2) => "NOT_SERVING",
        Some(3) => "SERVICE_UNKNOWN",
        Some(other) => return Err(format!("health status {other}")),
        None => return Err("the reply is not one health message".into()),
    };
    Err(format!("health status {name}"))
}

fn describe_error(code: usize, message: &[u8]) -> String {
    let name = STATUS_NAMES.split_ascii_whitespace().nth(code);
    let hint = match name {
        Some("NOT_FOUND") => " (the health service does not know this service name)",
        Some("UNIMPLEMENTED") => " (the server has no grpc.health.v1.Health service)",
        _ => "",
    };
    let separator = if message.is_empty() { "" } else { ": " };
    format!(
        "gRPC status {code} {}{hint}{separator}{}",
        name.unwrap_or("(not a standard one)"),
        Excerpt(&percent_decode(message).collect::<Vec<u8>>())
    )
}
