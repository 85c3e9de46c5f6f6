//! `drainit probe`, against servers that the tests play themselves.
//! `TEST_BINARY` names a binary to test instead of the one that cargo built.

mod addresses;
mod command;
mod command_line;
mod grpc_replies;
mod grpc_request;
mod http2;
mod http_failures;
mod http_request;
mod isolation;
mod kubelet_verdicts;
mod leftovers;
mod passwords;
mod redirects;
#[path = "../common/seccomp.rs"]
mod seccomp;
mod server;
mod subject;
mod usage;
mod waiting;
mod without_body;
