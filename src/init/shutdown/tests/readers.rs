//! Log readers go last.

use super::*;

fn both_scopes() -> [Policy; 2] {
    [Scope::Group, Scope::Child].map(|scope| Policy { scope, ..policy() })
}

#[test]
fn a_pipeline_is_stopped_from_its_head() {
    for policy in both_scopes() {
        let mut world = World::new(&policy, Dies);
        world.child(3, Flushes(2_000, 0)).writing(1);
        world.child(4, Dies).reading(1).writing(2);
        world.child(5, Dies).reading(2);
        world.signal(TERM);
        assert_eq!(world.finish(), (4_000, 143));
        assert_eq!(
            [3, 4, 5].map(|id| world.got(id)),
            [[(0, TERM)], [(3_000, TERM)], [(4_000, TERM)]]
        );
    }
}

#[test]
fn a_pipe_that_no_descendant_writes_to_holds_nobody() {
    let policy = policy();
    let mut world = World::new(&policy, Survives);
    world.child(3, Dies).reading(1);
    world.signal(TERM);
    assert_eq!(world.got(3), [(0, TERM)]);
    let group = Action::send(Target::Group(Pid::new(COMMAND).unwrap()), TERM);
    assert!(world.actions.contains(&(ms(0), group)));
}

#[test]
fn a_reader_may_work_off_its_backlog_after_the_command_ended_by_itself() {
    let policy = policy();
    let mut world = World::new(&policy, Dies);
    world.process(COMMAND).writing(1);
    world
        .child(3, Dies)
        .reading(1)
        .input
        .as_mut()
        .unwrap()
        .unread_bytes = 5;
    world.end(COMMAND, 0);
    for _ in 0..5 {
        world.pass(400);
        world.process(3).input.as_mut().unwrap().unread_bytes -= 1;
    }
    assert_eq!(world.finish(), (3_100, 0));
}

#[test]
fn a_repeated_request_spares_the_reader() {
    let policy = policy();
    let mut world = World::new(&policy, Dies);
    world.child(3, Survives).writing(1);
    world.child(4, Dies).reading(1);
    world.signal(TERM);
    world.signal(TERM);
    assert_eq!((world.got(3).len(), world.got(4).len()), (2, 0));
}

#[test]
fn processes_that_feed_each_other_do_not_wait_for_each_other() {
    for policy in both_scopes() {
        let mut world = World::new(&policy, Survives);
        world.child(3, Dies).reading(1).writing(2);
        world.child(4, Dies).reading(2).writing(1);
        world.signal(TERM);
        world.end(COMMAND, 0);
        assert_eq!(world.finish(), (0, 0));
    }
}

#[test]
fn a_writer_below_its_reader_takes_its_turn() {
    for policy in both_scopes() {
        let mut world = World::new(&policy, Dies);
        world.process(COMMAND).reading(1);
        world.child(3, Flushes(1_000, 0)).in_group(3).writing(1);
        world.signal(TERM);
        assert_eq!(world.finish(), (2_000, 143));
        assert_eq!(world.got(3), [(0, TERM)]);
    }
}

#[test]
fn leftovers_may_finish_starting_but_not_for_long() {
    for (starts_for, signalled_at) in [(20, 20), (900, 250)] {
        let policy = policy();
        let mut world = World::new(&policy, Dies);
        world.child(3, Dies).starting_until = ms(starts_for);
        world.end(COMMAND, 0);
        assert_eq!(world.finish(), (signalled_at, 0));
    }
}
