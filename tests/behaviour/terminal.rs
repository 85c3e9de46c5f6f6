//! On a real pseudo-terminal.

use std::os::fd::AsRawFd;

use crate::support::*;

const CTRL_C: &str = "\x03";
const CTRL_Z: &str = "\x1a";
const INITS: [&str; 2] = ["drainit", "tini -s"];

/// An interactive shell, with job control, at which `line` has been typed.
fn shell(line: &str) -> Container {
    let mut container = launch("sh -i").on_terminal().start();
    container.type_in(&format!("{line}\n"));
    container
}

/// Proves that the shell reads the terminal: the echo of what is typed does not hold the sum.
fn assert_shell_answers(container: &mut Container, number: u32) {
    container.type_in(&format!("echo answer $(({number} + 1))\n"));
    container.wait_for_output(&format!("answer {}", number + 1));
}

/// An actor holds every signal, so it first has to let this one act.
fn press_ctrl_z(container: &mut Container, actor: &mut Actor) {
    actor.ask(&format!("unblock {}", libc::SIGTSTP));
    container.type_in(CTRL_Z);
}

/// Returns the id of the init.
fn wait_until_job_stops(app: &Actor) -> i32 {
    let init = status_field(app.pid, "PPid").parse().unwrap();
    wait_until("the job has stopped", || {
        status_field(init, "State").starts_with('T')
    });
    init
}

fn assert_reads_terminal(container: &mut Container, app: &mut Actor) {
    app.tell("read");
    container.type_in("typed\n");
    assert_eq!(app.answer(), "typed");
}

#[test]
fn ctrl_c_and_a_resize_arrive_once_and_without_a_drain() {
    // With stdin elsewhere, the terminal signals drainit instead.
    for line in [
        "drainit --drain-delay 1h actor app",
        "tini -g actor app",
        "drainit --drain-delay 1h actor app </dev/null",
    ] {
        let mut container = launch("sh -c")
            .arg(format!("exec {line}"))
            .on_terminal()
            .start();
        let mut app = container.actor("app");
        container.type_in(CTRL_C);
        app.expect(INT);
        let size = libc::winsize {
            ws_row: 30,
            ws_col: 100,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: the pointer leads to a `winsize`.
        let result = unsafe {
            libc::ioctl(
                container.console.as_raw_fd(),
                libc::TIOCSWINSZ,
                &raw const size,
            )
        };
        assert_eq!(result, 0);
        app.expect(WINCH);
        container.signal(SENTINEL);
        app.expect(SENTINEL);
    }
}

#[test]
fn an_interactive_bash_inside_has_job_control() {
    require("bash");
    for init in INITS {
        let mut container = launch(&format!("{init} bash --norc -i"))
            .on_terminal()
            .start();
        container.type_in("actor job\n");
        let mut job = container.actor("job");
        press_ctrl_z(&mut container, &mut job);
        container.wait_for_output("Stopped");
        container.type_in("fg; exit\n");
        assert_eq!(job.ask("foreground"), "true");
        job.exit(4);
        assert_eq!(container.wait(), 4);
        assert!(!container.output().contains("no job control"));
    }
}

#[test]
fn ctrl_z_never_freezes_a_container() {
    for init in ["drainit", "tini", "drainit drainit", "docker-init tini -s"] {
        let mut container = launch(&format!("{init} actor app")).on_terminal().start();
        let mut app = container.actor("app");
        press_ctrl_z(&mut container, &mut app);
        assert_eq!(app.ask("cont"), libc::SIGCONT.to_string());
        container.type_in(CTRL_C);
        app.finish(INT, 0);
        assert_eq!(container.wait(), 0);
    }
}

#[test]
fn from_a_shell_ctrl_z_stops_the_whole_job_and_fg_resumes_it() {
    for init in INITS {
        let mut container = shell(&format!("{init} actor app"));
        let mut app = container.actor("app");
        press_ctrl_z(&mut container, &mut app);
        container.wait_for_output("Stopped");
        assert_shell_answers(&mut container, 10);
        app.wait_until_paused();
        container.type_in("fg\n");
        assert_eq!(app.ask("foreground"), "true");
        assert_reads_terminal(&mut container, &mut app);
    }
}

#[test]
fn after_bg_the_terminal_stays_the_shells_even_at_exit() {
    let mut container = shell("drainit actor app");
    let mut app = container.actor("app");
    press_ctrl_z(&mut container, &mut app);
    container.wait_for_output("Stopped");
    container.type_in("bg; wait; echo waited $?\n");
    assert_eq!(app.ask("foreground"), "false");
    app.exit(0);
    container.wait_for_output("waited 0");
    assert_shell_answers(&mut container, 10);
}

#[test]
fn started_in_the_background_it_leaves_the_terminal_alone() {
    for init in ["drainit", "tini -s", "actor unshare drainit"] {
        let mut container = shell(&format!("{init} actor app &"));
        let app = container.actor("app");
        assert_shell_answers(&mut container, 10);
        app.exit(0);
        assert_shell_answers(&mut container, 20);
    }
}

#[test]
fn a_background_job_that_wants_the_terminal_gets_it_with_fg() {
    let mut container = shell("drainit actor app &");
    let mut app = container.actor("app");
    app.ask(&format!("unblock {}", libc::SIGTTIN));
    app.tell("read");
    wait_until_job_stops(&app);
    container.type_in("fg\ntyped\n");
    assert_eq!(app.answer(), "typed");
}

#[test]
fn under_a_bare_unshare_in_the_foreground_the_command_gets_the_terminal() {
    let mut container = shell("actor unshare drainit actor app");
    let mut app = container.actor("app");
    assert_reads_terminal(&mut container, &mut app);
}

#[test]
fn the_terminal_is_handed_back_to_a_script_even_if_the_command_could_not_start() {
    for line in ["drainit true", "tini -s true", "drainit missing"] {
        let script = format!("{line}; exec actor next");
        let mut container = drainit("", &script).on_terminal().start();
        assert_eq!(container.actor("next").ask("foreground"), "true", "{line}");
    }
}

#[test]
fn kill_ends_a_draining_background_job_that_wants_the_terminal() {
    let mut container = shell("drainit --drain-delay 300ms actor app &");
    let mut app = container.actor("app");
    app.ask(&format!("unblock {} {TERM}", libc::SIGTTIN));
    app.tell("read");
    let init = wait_until_job_stops(&app);
    // What bash's `kill %1` does.
    kill(init, TERM);
    kill(init, libc::SIGCONT);
    app.wait_for_end();
}

#[test]
fn a_stop_request_that_is_still_pending_keeps_the_job_from_stopping() {
    // The kernel hands over CHLD before a signal with a higher number.
    let mut container = shell("drainit --stop-on WINCH --stop-signal TERM actor app &");
    let mut app = container.actor("app");
    app.ask(&format!("unblock {} {TERM}", libc::SIGTTIN));
    let init = status_field(app.pid, "PPid").parse().unwrap();
    kill(init, libc::SIGSTOP);
    wait_until_job_stops(&app);
    app.tell("read");
    app.wait_until_paused();
    kill(init, WINCH);
    kill(init, libc::SIGCONT);
    app.wait_for_end();
}
