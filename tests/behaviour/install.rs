//! `--install`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn the_copy_is_whole_and_anybody_may_run_it() {
    for (path, copy) in [
        ("volume/init", "volume/init"),
        ("volume", "volume/drainit"),
        ("volume/", "volume/drainit"),
    ] {
        let script = format!(
            "mkdir volume; umask 077; bin/drainit --install {path} && exec {copy} sh -c 'exit 7'"
        );
        let mut container = drainit("", &script).start();
        assert_eq!((container.wait(), container.output()), (7, String::new()));
        assert!(fs::read(container.path(copy)).unwrap() == fs::read(Launch::binary()).unwrap());
        assert_eq!(
            fs::metadata(container.path(copy))
                .unwrap()
                .permissions()
                .mode()
                & 0o7777,
            0o755
        );
        assert_eq!(fs::read_dir(container.path("volume")).unwrap().count(), 1);
    }
}

#[test]
fn it_replaces_a_copy_that_is_running() {
    assert_eq!(
        drainit(
            "",
            "drainit --install copy && ./copy drainit --install copy"
        )
        .run(),
        (0, String::new())
    );
}

#[test]
fn a_failed_write_keeps_the_old_file_and_leaves_nothing_behind() {
    let launch = launch("drainit --install bin/old").file("bin/old", 0o755, "old");
    let mut container = launch
        .before(|| set_limit(libc::RLIMIT_FSIZE, 1000))
        .start();
    assert_eq!(
        (container.wait(), container.read("bin/old")),
        (125, "old".into())
    );
    assert_contains(
        &container.output(),
        "cannot write 'bin/old': File too large",
    );
    let names = fs::read_dir(container.path("bin"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    assert_eq!(
        names
            .filter(|name| name.to_string_lossy().starts_with("old"))
            .count(),
        1
    );
}

#[test]
fn a_bad_destination_is_named() {
    for (path, cause) in [
        ("missing/drainit", "its directory does not exist"),
        ("stage", "is not a regular file"),
    ] {
        let (code, output) = launch(&format!("drainit --install {path}")).run();
        assert_eq!(code, 125);
        assert_contains(&output, &format!("'{path}'"));
        assert_contains(&output, cause);
    }
}
