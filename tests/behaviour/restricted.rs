//! Places where a mount, a kernel or a security profile keeps something from drainit.

use std::os::fd::IntoRawFd;

use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sys::stat::Mode;

use crate::support::*;

fn refusing(call: libc::c_long, errno: i32) -> impl Fn() {
    move || seccomp::refuse(call, errno).unwrap()
}

/// Leaves descriptor 9 on the root of a FUSE mount whose server never answers.
fn open_a_stalled_mount() {
    let device =
        open("/dev/fuse", OFlag::O_RDWR, Mode::empty()).expect("this test needs /dev/fuse");
    let options = format!(
        "fd={},rootmode=40000,user_id=0,group_id=0",
        device.into_raw_fd()
    );
    std::fs::create_dir("stalled").unwrap();
    mount(
        Some("mock"),
        "stalled",
        Some("fuse"),
        MsFlags::empty(),
        Some(options.as_str()),
    )
    .unwrap();
    let root = open("stalled", OFlag::O_PATH, Mode::empty()).unwrap();
    // SAFETY: nothing owns descriptor 9.
    assert_eq!(unsafe { libc::dup2(root.into_raw_fd(), 9) }, 9);
}

#[test]
#[ignore = "needs root"]
fn a_stalled_file_system_does_not_stall_the_stop() {
    for scope in EVERY_SCOPE {
        let mut container = drainit(scope, "sleep 600 <&9 & exec actor app")
            .before(open_a_stalled_mount)
            .start();
        let app = container.actor("app");
        container.wait_until_settled_with("sleep");
        container.signal(TERM);
        app.finish(TERM, 0);
        assert_eq!(container.wait(), 0);
    }
}

#[test]
#[ignore = "needs root"]
fn a_command_that_hidepid_hides_gets_its_signal_once() {
    require("setpriv");
    for scope in EVERY_SCOPE {
        let hide = || {
            mount(
                None::<&str>,
                "/proc",
                None::<&str>,
                MsFlags::MS_REMOUNT,
                Some("hidepid=2"),
            )
            .unwrap()
        };
        let init =
            format!("setpriv --reuid=65534 --regid=65534 --clear-groups ./drainit {scope} sh -c");
        // Another user may not be able to reach the build's folder.
        let mut container = launch(&init)
            .arg("(sleep 600 &); exec ./actor app")
            .file("drainit", 0o755, std::fs::read(Launch::binary()).unwrap())
            .file(
                "actor",
                0o755,
                std::fs::read(std::env::current_exe().unwrap()).unwrap(),
            )
            .before(hide)
            .before(|| {
                std::fs::set_permissions(
                    "stage",
                    std::os::unix::fs::PermissionsExt::from_mode(0o777),
                )
                .unwrap()
            })
            .start();
        let mut app = container.actor("app");
        app.ask("undumpable");
        container.signal(TERM);
        app.finish(TERM, 0);
        assert_eq!(container.wait(), 0, "{scope}");
    }
}

#[test]
fn a_signal_that_a_profile_denies_is_named_and_no_kill_is_claimed() {
    let mut container = launch("drainit --grace 100ms actor app")
        .before(refusing(libc::SYS_kill, libc::EACCES))
        .start();
    let _app = container.actor("app");
    container.signal(TERM);
    assert_eq!(container.wait(), 137);
    assert_contains(&container.output(), "not permitted to signal actor");
    assert_contains(&container.output(), "not permitted to kill");
    assert!(!container.output().contains("killed with"));
}

#[test]
fn without_prctl_it_still_waits_for_the_group() {
    for scope in EVERY_SCOPE {
        let script = format!("drainit -v {scope} sh -c 'actor app; true'; echo code $?; sleep 600");
        let mut container = launch("sh -c")
            .arg(script)
            .before(refusing(libc::SYS_prctl, libc::EPERM))
            .start();
        let mut app = container.actor("app");
        let init = status_field(status_field(app.pid, "PPid"), "PPid")
            .parse()
            .unwrap();
        kill(init, TERM);
        app.expect(TERM);
        kill(init, SENTINEL);
        container.wait_for_output("received SIGRTMIN+30");
        app.exit(0);
        container.wait_for_output("code 143");
    }
}

#[test]
fn a_refused_wait_for_signals_is_an_error() {
    let (code, output) = launch("drainit sleep 600")
        .before(refusing(libc::SYS_rt_sigtimedwait, libc::EPERM))
        .run();
    assert_eq!(code, 125);
    assert_contains(&output, "cannot wait for signals: Operation not permitted");
}
