//! Moves the whole suite into a PID namespace before it starts, since tests and probes send signals.

#[path = "../common/namespace.rs"]
mod namespace;

#[used]
// SAFETY: the section holds pointers to functions that libc calls before `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = isolate;

extern "C" fn isolate() {
    namespace::isolate();
}

#[test]
fn the_suite_is_the_first_child_in_its_namespace() {
    assert_eq!(std::process::id(), 2);
}
