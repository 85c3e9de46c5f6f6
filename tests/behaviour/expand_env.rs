//! `--expand-env`.

use crate::support::*;

#[test]
fn a_value_stays_one_word_of_plain_text_in_the_command_and_the_hook() {
    let value = "a 'b' \"c\" $(d) ${PROGRAM} $$";
    let mut container = launch("drainit --grace 1h --expand-env --pre-stop")
        .arg("${PROGRAM} hook ${VALUE}")
        .arg("${PROGRAM}")
        .arg("${UNSET:-app}")
        .arg("$$${VALUE}")
        .env("PROGRAM", "actor")
        .env("VALUE", value)
        .start();
    let app = container.actor("app");
    assert_eq!(
        app.strings("cmdline")[2..],
        [format!("${value}").into_bytes()]
    );
    container.signal(TERM);
    assert_eq!(
        container.actor("hook").strings("cmdline")[2..],
        [value.as_bytes()]
    );
}

#[test]
fn it_is_off_unless_asked_for() {
    for (switch, expected) in [
        ("", "${A}\n"),
        ("False", "${A}\n"),
        ("TRUE\r", "1\n"),
        ("1", "1\n"),
    ] {
        let output = launch("drainit echo ${A}")
            .env("A", "1")
            .env("DRAINIT_EXPAND_ENV", switch)
            .run()
            .1;
        assert_eq!(output, expected, "{switch:?}");
    }
}

#[test]
fn an_unset_name_or_bad_syntax_is_refused_before_anything_starts() {
    for (line, cause) in [
        ("echo started ${PORT}", "PORT is not set"),
        ("echo started ${PORT", "'${PORT' is malformed"),
        (
            "--grace 9 --pre-stop ${HOOK} echo started",
            "HOOK is not set",
        ),
    ] {
        let (code, output) = launch(&format!("drainit --expand-env {line}")).run();
        assert_eq!((code, output.contains("started")), (125, false));
        assert_contains(&output, cause);
    }
}
