//! A command that cannot start gets its real cause.

use crate::support::*;

#[track_caller]
fn assert_fails(launch: Launch, code: i32, cause: &str) {
    let (actual, output) = launch.run();
    assert_eq!((actual, output.lines().count()), (code, 1), "{output}");
    assert_contains(&output, cause);
}

fn program(contents: impl AsRef<[u8]>) -> Launch {
    launch("drainit ./app").file("app", 0o755, contents)
}

const OWN_MACHINE: u8 = if cfg!(target_arch = "aarch64") {
    183
} else {
    62
};

/// The headers of a 64-bit program that asks for `loader`.
fn elf(machine: u8, loader: &str) -> Vec<u8> {
    let mut file = vec![0; 120];
    file[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    let loader_size = loader.len() as u8 + 1;
    for (offset, value) in [
        (16, 2),
        (18, machine),
        (20, 1),
        (32, 64),
        (52, 64),
        (54, 56),
        (56, 1),
        (64, 3),
        (72, 120),
        (96, loader_size),
    ] {
        file[offset] = value;
    }
    [&file, loader.as_bytes(), b"\0"].concat()
}

#[test]
fn not_found() {
    assert_fails(
        launch("bin/drainit app").env("PATH", "/nowhere:/bin"),
        127,
        "cannot run 'app': not found on PATH (/nowhere:/bin)\n",
    );
    assert_fails(launch("drainit /no/app"), 127, "no such file");
    assert_fails(launch("drainit").arg(""), 127, "name is empty");
    assert_fails(
        launch("drainit app").file("app", 0o755, "true"),
        127,
        "put ./ before its name",
    );
    assert_fails(launch("drainit").arg("true\r"), 127, "CRLF");
    assert_fails(
        launch("sh -c").arg("ln -s gone app; exec drainit ./app"),
        127,
        "symbolic link to a missing file",
    );
}

#[test]
fn a_whole_command_line_in_one_argument() {
    assert_fails(
        launch("drainit").arg("echo hello"),
        127,
        "whole command line in one argument",
    );
    assert_fails(
        launch("drainit").arg("/bin/ls /tmp"),
        127,
        "whole command line in one argument",
    );
}

#[test]
fn no_execute_bit_or_a_directory() {
    assert_fails(
        launch("drainit app").file("bin/app", 0o644, "#!/bin/sh"),
        126,
        "bin/app is not executable",
    );
    assert_fails(launch("drainit ./bin"), 126, "./bin is a directory");
}

#[test]
fn crlf_line_endings() {
    assert_fails(
        program("#!/bin/sh\r\ntrue\r\n"),
        126,
        "./app has Windows (CRLF) line endings",
    );
    for script in ["#!/usr/bin/env sh\r\ntrue\r\n", "#!/bin/sh -e\r\ntrue\r\n"] {
        assert_contains(
            &program(script).run().1,
            "./app has Windows (CRLF) line endings",
        );
    }
}

#[test]
fn a_missing_or_broken_interpreter() {
    assert_fails(
        program("#! /bin/nosh -e\n"),
        126,
        "needs the interpreter /bin/nosh, which does not exist",
    );
    let broken = program("#!./python\n").file("python", 0o755, elf(OWN_MACHINE, "/lib/ld-gone.so"));
    assert_fails(
        broken,
        126,
        "needs the interpreter ./python, which needs the dynamic loader /lib/ld-gone.so",
    );
    assert_fails(program("#!./app\n"), 126, "was refused by the kernel");
}

#[test]
fn a_missing_loader() {
    assert_fails(
        program(elf(OWN_MACHINE, "/gone/ld-linux.so.2")),
        126,
        "/gone/ld-linux.so.2, which is missing: it is built for glibc",
    );
    assert_fails(
        program(elf(OWN_MACHINE, "/gone/ld-musl.so.1")),
        126,
        "it is built for musl",
    );
}

#[test]
fn another_architecture_or_system() {
    assert_fails(
        program(elf(21, "/lib/ld64.so.2")),
        126,
        "another CPU architecture: powerpc64",
    );
    assert_fails(
        program(b"\xcf\xfa\xed\xfe\x0c\0\0\x01"),
        126,
        "is a macOS program",
    );
    assert_fails(
        program(b"\x1f\x8b\x08\0\0"),
        126,
        "neither a Linux program nor a script",
    );
}

#[test]
fn a_truncated_or_malformed_elf() {
    let whole = elf(OWN_MACHINE, "/lib/ld.so");
    for length in [4, 20, 63, 64, 100, 125] {
        assert_fails(program(&whole[..length]), 126, "truncated or malformed ELF");
    }
    assert_fails(
        program([&whole[..32], &[0xff; 100]].concat()),
        126,
        "truncated or malformed ELF",
    );
}

#[test]
fn a_text_file_without_a_shebang_runs_through_sh() {
    for init in ["drainit", "tini"] {
        let launch = launch(&format!("{init} app one")).file(
            "bin/app",
            0o755,
            "echo \"$1\"; exit 5\n\0binary payload",
        );
        assert_eq!(launch.run(), (5, "one\n".into()));
    }
}

#[test]
fn the_search_goes_on_past_a_file_that_cannot_run() {
    assert_eq!(
        launch("drainit true")
            .file("bin/true", 0o644, "exit 1")
            .run(),
        (0, String::new())
    );
}

#[test]
fn tinis_codes_follow_the_kernels_error_and_e_applies_to_all() {
    assert_fails(
        launch("tini ./app").file("app", 0o755, "#!/bin/sh\r\n"),
        127,
        "CRLF",
    );
    assert_fails(launch("tini ./bin"), 126, "directory");
    assert_fails(launch("tini /dev/null/app"), 1, "Not a directory");
    assert_fails(launch("drainit -e 127 missing"), 0, "not found");
}

#[test]
fn a_process_limit_is_named() {
    let binary = std::fs::read(Launch::binary()).unwrap();
    for (name, code) in [("drainit", 125), ("tini", 1)] {
        // The limit does not bind the real root, and another user may not reach the build folder.
        let (copy, is_root) = (
            launch(&format!("./{name} true")).file(name, 0o755, &binary),
            is_root(),
        );
        let limited = copy.before(move || {
            if is_root {
                become_nobody();
            }
            set_limit(libc::RLIMIT_NPROC, 1);
        });
        assert_fails(
            limited,
            code,
            "the process limit is reached; raise the container's pids limit",
        );
    }
}

#[test]
fn a_loop_of_links_on_the_path_is_blamed_and_not_the_program_behind_it() {
    assert_fails(
        launch("sh -c").arg("ln -s true bin/true; exec drainit true"),
        126,
        "drainit-test-",
    );
}
