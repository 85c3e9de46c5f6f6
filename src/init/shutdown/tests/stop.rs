//! From the stop signal to the exit.

use super::*;

fn child_scope() -> Policy {
    Policy {
        scope: Scope::Child,
        ..policy()
    }
}

#[test]
fn in_child_scope_each_generation_is_signalled_when_it_is_adopted() {
    let policy = child_scope();
    let mut world = World::new(&policy, Flushes(250, 0));
    world.child(3, Flushes(250, 0));
    world.spawn(4, Some(3), Flushes(250, 0));
    world.signal(TERM);
    assert_eq!(world.finish(), (750, 0));
    assert_eq!(
        [COMMAND, 3, 4].map(|id| world.got(id)),
        [[(0, TERM)], [(250, TERM)], [(500, TERM)]]
    );
}

#[test]
fn an_adoption_that_raises_no_signal_is_found_within_a_scan_period() {
    let policy = child_scope();
    let mut world = World::new(&policy, Dies);
    world.child(3, Survives);
    world.spawn(4, Some(3), Survives);
    world.spawn(5, Some(4), Dies);
    world.signal(TERM);
    world.pass(1_030);
    world.end(4, 0);
    world.pass(1_000);
    assert_eq!(world.got(5), [(1_100, TERM)]);
}

#[test]
fn a_daemon_waits_for_the_end_of_the_command() {
    let policy = policy();
    let mut world = World::new(&policy, Flushes(1_000, 0));
    world.spawn(3, None, Dies);
    world.signal(TERM);
    assert_eq!(world.finish(), (1_000, 0));
    assert_eq!(world.got(3), [(1_000, TERM)]);
}

#[test]
fn a_process_that_leaves_the_group_just_before_the_signal_still_gets_it() {
    let policy = policy();
    let mut world = World::new(&policy, Dies);
    world.child(3, Dies).leaves_group = true;
    world.signal(TERM);
    assert_eq!(world.finish(), (0, 143));
}

#[test]
fn a_job_that_ignores_the_stop_signal_gets_term() {
    for policy in [policy(), child_scope()] {
        let mut world = World::new(&policy, Flushes(300, 0));
        world.child(3, Dies).ignoring(INT);
        world.signal(INT);
        assert_eq!(world.finish(), (300, 0));
        assert_eq!(world.got(3), [(300, TERM)]);
    }
}

#[test]
fn a_process_that_ignores_the_signal_only_after_taking_it_is_left_to_flush() {
    let policy = policy();
    let mut world = World::new(&policy, Flushes(300, 0));
    world.child(3, Flushes(900, 0));
    world.signal(INT);
    world.process(3).ignoring(INT);
    assert_eq!(world.finish(), (900, 0));
    assert_eq!(world.got(3), [(0, INT)]);
}

#[test]
fn clean_up_work_gets_the_leftover_timeout_even_under_a_reused_id() {
    let policy = policy();
    let mut world = World::new(&policy, Survives);
    world.child(3, Dies);
    world.signal(TERM);
    world.pass(7_000);
    world.child(3, Dies);
    world.end(COMMAND, 0);
    assert_eq!(world.finish(), (12_000, 0));
    assert_eq!(world.got(3), [(0, TERM), (12_000, TERM)]);
}

#[test]
fn further_requests_go_to_the_command_and_then_to_the_children() {
    for (stop_signal, first, further) in [(None, TERM, INT), (Some(QUIT), QUIT, QUIT)] {
        let policy = Policy {
            stop_signal,
            ..policy()
        };
        let mut world = World::new(&policy, Survives);
        world.child(3, Survives);
        world.spawn(4, Some(3), Survives);
        world.signal(TERM);
        world.pass(10);
        world.signal(INT);
        world.end(COMMAND, 0);
        world.pass(10);
        world.signal(INT);
        assert_eq!(world.got(COMMAND), [(0, first), (10, further)]);
        assert_eq!(world.got(3), [(0, first), (20, further)]);
        assert_eq!(world.got(4), [(0, first)]);
    }
}

#[test]
fn one_warning_names_who_holds_up_the_stop() {
    let policy = policy();
    let mut world = World::new(&policy, Survives);
    world.child(3, Survives).ignoring(TERM);
    world.signal(TERM);
    world.pass(4_999);
    assert!(world.warnings().is_empty());
    world.pass(60_000);
    assert_eq!(
        world.warnings(),
        ["still waiting 5s after SIGTERM for p2 (pid 2), p3 (pid 3) which ignores SIGTERM"]
    );
    assert_eq!(world.exit, None);
}

#[test]
fn what_survives_kill_is_given_up_within_a_second() {
    let policy = Policy {
        grace: Some(secs(3)),
        ..policy()
    };
    let mut world = World::new(&policy, Stuck);
    world.signal(TERM);
    assert_eq!(world.finish(), (3_800, 137));
    assert_eq!(
        world.warnings()[0],
        "killed with SIGKILL at the deadline (--grace 3s): p2 (pid 2)"
    );
}

#[test]
fn a_request_replaces_the_leftover_timeout_without_a_drain() {
    for (grace, exit) in [(Some(secs(20)), (21_000, 137)), (None, (30_000, 0))] {
        let policy = Policy {
            grace,
            drain_delay: secs(10),
            has_hook: true,
            ..policy()
        };
        let mut world = World::new(&policy, Dies);
        world.child(3, Flushes(30_000, 0));
        world.end(COMMAND, 0);
        world.pass(1_000);
        world.signal(TERM);
        assert_eq!(world.finish(), exit);
        assert_eq!(world.got(3).iter().filter(|got| got.1 == TERM).count(), 1);
        assert!(
            !world
                .actions
                .iter()
                .any(|(_, action)| *action == Action::StartHook)
        );
    }
}

#[test]
fn without_proc_the_group_is_awaited_and_the_rest_get_the_leftover_timeout() {
    for policy in [policy(), child_scope()] {
        let mut world = World::new(&policy, Dies);
        world.has_proc = false;
        world.child(3, Flushes(8_000, 0));
        world.child(4, Dies).in_group(4);
        world.signal(TERM);
        assert_eq!(world.finish(), (13_800, 137));
        assert_eq!((world.got(3), world.got(4)), (vec![(0, TERM)], vec![]));
    }
}

#[test]
fn a_scan_that_fails_once_sets_no_deadline() {
    let policy = policy();
    let mut world = World::new(&policy, Dies);
    world.child(3, Flushes(20_000, 0)).in_group(3);
    world.signal(TERM);
    for has_proc in [false, true] {
        world.has_proc = has_proc;
        world.pass(200);
    }
    assert_eq!(world.finish(), (20_000, 143));
    assert_eq!(world.got(3), [(0, TERM)]);
}

#[test]
fn a_shell_and_job_that_both_ignore_the_signal_do_not_wait_for_each_other() {
    let policy = policy();
    let mut world = World::new(&policy, Dies);
    world.process(COMMAND).ignoring(INT);
    world.child(3, Dies).ignoring(INT);
    world.child(4, Flushes(2_950, 0));
    world.signal(INT);
    world.pass(60_000);
    assert_eq!(
        (world.got(COMMAND), world.got(3)),
        (vec![], vec![(4_000, TERM)])
    );
}
