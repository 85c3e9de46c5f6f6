//! Odd states that an init is started in, and what it hands on.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::*;

#[test]
fn a_term_that_is_pending_at_the_start_is_never_lost() {
    for _ in 0..50 {
        let pending = launch("drainit -g sleep 600").before(|| {
            set_mask(bits(&[TERM]));
            nix::sys::signal::kill(nix::unistd::getpid(), nix::sys::signal::SIGTERM).unwrap();
        });
        assert_eq!(pending.run().0, 143);
    }
}

#[test]
fn an_ignored_sigchld_does_not_lose_the_status() {
    for init in ["drainit", "tini"] {
        assert_eq!(
            launch(&format!("{init} sh -c"))
                .arg("exit 7")
                .before(|| set_ignored(libc::SIGCHLD))
                .run()
                .0,
            7
        );
    }
}

/// The command's mask and ignored signals, when the init inherits some of each.
fn handed_on(init: &str) -> [u64; 2] {
    let inherit = || {
        set_mask(bits(&[TERM, USR1, 34]));
        [TERM, INT, HUP, QUIT, 34].into_iter().for_each(set_ignored);
    };
    let mut container = launch(&format!("{init} actor app")).before(inherit).start();
    let mut app = container.actor("app");
    ["mask", "ignored"].map(|order| app.ask(order).parse().unwrap())
}

#[test]
fn the_command_gets_an_empty_mask_and_default_stop_signals_and_keeps_nohup() {
    assert_eq!(handed_on("drainit"), [0, bits(&[HUP, QUIT, 34])]);
    assert_eq!(
        handed_on("drainit --stop-on QUIT --stop-signal RTMIN"),
        [0, bits(&[HUP])]
    );
}

#[test]
fn under_tinis_name_the_command_inherits_both() {
    assert_eq!(
        handed_on("tini"),
        [bits(&[TERM, USR1, 34]), bits(&[TERM, INT, HUP, QUIT, 34])]
    );
}

#[test]
fn closed_descriptors_stay_closed_and_everything_works() {
    for (init, closed, left) in [
        ("drainit -v", 0..1, "[1, 2]"),
        ("drainit -v", 0..3, "[]"),
        ("tini", 0..1, "[1, 2]"),
    ] {
        let close = move || {
            closed
                .clone()
                .for_each(|fd| nix::unistd::close(fd).unwrap())
        };
        let mut container = launch(&format!("{init} actor app")).before(close).start();
        let mut app = container.actor("app");
        assert_eq!(app.ask("descriptors"), left);
        container.signal(TERM);
        app.finish(TERM, 0);
        assert_eq!(container.wait(), 0);
    }
}

#[test]
fn arguments_and_environment_are_bytes() {
    let odd = OsStr::from_bytes(b"caf\xe9 ${X} \r");
    let mut container = launch("drainit -v actor app --grace --")
        .arg("")
        .arg(odd)
        .env("ODD", odd)
        .start();
    let app = container.actor("app");
    assert_eq!(
        app.strings("cmdline"),
        [
            b"actor",
            &b"app"[..],
            b"--grace",
            b"--",
            b"",
            odd.as_bytes()
        ]
    );
    assert!(
        app.strings("environ")
            .contains(&[b"ODD=", odd.as_bytes()].concat())
    );
}

#[test]
fn activation_sockets_pass_to_the_command() {
    for (init, addressee, for_command, held) in [
        ("drainit", "1", "2", 4),
        ("podman-init", "1", "2", 4),
        ("drainit", "77", "77", 6),
    ] {
        let script = format!(
            "LISTEN_PID={addressee} LISTEN_FDS=2 exec {init} actor app 3</dev/null 4</dev/null 5</dev/null"
        );
        let mut container = launch("sh -c").arg(script).start();
        let mut app = container.actor("app");
        container.signal(SENTINEL);
        app.expect(SENTINEL);
        assert_eq!(app.variable("LISTEN_PID").as_deref(), Some(for_command));
        assert_eq!(app.ask("descriptors"), "[0, 1, 2, 3, 4, 5]");
        assert_eq!(
            std::fs::read_dir(format!("/proc/{}/fd", container.pid))
                .unwrap()
                .count(),
            held
        );
    }
}

#[test]
fn a_shell_as_pid_1_is_warned_of() {
    assert_contains(
        &launch("sh -c").arg("drainit true; true").run().1,
        "shell-form ENTRYPOINT",
    );
    assert_eq!(
        launch("sh -c").arg("exec drainit true").run(),
        (0, String::new())
    );
    assert_eq!(drainit("", "drainit true; true").run(), (0, String::new()));
}
