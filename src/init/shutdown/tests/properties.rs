//! What must hold for any order of events.

use fastrand::Rng;

use super::world::Reaction;
use super::*;

struct Story {
    request: Option<Time>,
    /// The request came before the command's end.
    in_time: bool,
    command_end: Option<Time>,
}

#[test]
fn the_promises_hold_for_random_event_orders() {
    for seed in 0..5_000 {
        let mut random = Rng::with_seed(seed);
        let policy = random_policy(&mut random);
        let mut world = World::new(&policy, random_reaction(&mut random));
        world.has_proc = random.u8(..8) > 0;
        world.hook =
            (random.u8(..4) > 0).then(|| (ms(random.u64(..9_000)), Status::Exited(random.u8(..2))));
        let story = play(&mut world, &mut random);

        nobody_is_signalled_before_the_drain_ends(seed, &policy, &world, &story);
        nobody_is_signalled_twice_by_our_choice(seed, &world);
        the_exit_is_neither_early_nor_late(seed, &policy, &world, &story);
    }
}

fn nobody_is_signalled_before_the_drain_ends(
    seed: u64,
    policy: &Policy,
    world: &World<'_>,
    story: &Story,
) {
    let hook_time = world
        .hook
        .filter(|_| policy.has_hook)
        .map_or(ms(0), |hook| hook.0);
    let drain = policy
        .drain_delay
        .max(hook_time)
        .min(policy.grace.map_or(Time::MAX, |grace| grace - secs(2)));
    let drain_end = story
        .request
        .map(|request| request + drain)
        .into_iter()
        .chain(story.command_end)
        .min();
    for delivery in world
        .deliveries
        .iter()
        .filter(|delivery| delivery.signal != HUP)
    {
        assert!(
            drain_end.is_some_and(|end| delivery.at >= end),
            "seed {seed}: {delivery:?}"
        );
    }
}

fn nobody_is_signalled_twice_by_our_choice(seed: u64, world: &World<'_>) {
    let mut signalled = Vec::new();
    for delivery in world
        .deliveries
        .iter()
        .filter(|delivery| !delivery.relayed && delivery.signal != KILL)
    {
        assert!(
            !signalled.contains(&delivery.pid),
            "seed {seed}: {delivery:?}"
        );
        signalled.push(delivery.pid);
    }
}

fn the_exit_is_neither_early_nor_late(
    seed: u64,
    policy: &Policy,
    world: &World<'_>,
    story: &Story,
) {
    let leftover_deadline = story.command_end.map(|end| end + policy.leftover_timeout);
    let deadline = match story.request {
        Some(request) if story.in_time || Some(request) < leftover_deadline => {
            policy.grace.map(|grace| request + grace)
        }
        Some(_) | None => leftover_deadline,
    };
    // Without /proc, what cannot be addressed may also be given up.
    let earliest = deadline
        .into_iter()
        .chain(leftover_deadline.filter(|_| !world.has_proc))
        .min();
    let is_late_enough = |at: Time| earliest.is_some_and(|earliest| at >= earliest);

    match world.exit {
        Some((at, _)) => {
            assert!(
                world.processes.is_empty() || is_late_enough(at),
                "seed {seed}: left a child at {at:?}"
            );
            assert!(
                deadline.is_none_or(|deadline| at <= deadline + secs(1)),
                "seed {seed}: late at {at:?}"
            );
        }
        None => assert!(
            deadline.is_none() && !world.processes.is_empty(),
            "seed {seed}: no exit"
        ),
    }
    for kill in world
        .deliveries
        .iter()
        .filter(|delivery| delivery.signal == KILL && delivery.pid < HOOK)
    {
        assert!(is_late_enough(kill.at), "seed {seed}: {kill:?}");
    }
}

/// With `/proc`, and without a deadline to hide behind, no arrangement makes the stop wait forever.
#[test]
fn processes_that_obey_term_are_always_stopped() {
    for seed in 0..5_000 {
        let mut random = Rng::with_seed(seed);
        let policy = Policy {
            grace: None,
            has_hook: false,
            ..random_policy(&mut random)
        };
        let mut world = World::new(&policy, Flushes(random.u64(..900), 0));
        for id in 3..random.i32(4..12) {
            let reaction = if random.bool() {
                Dies
            } else {
                Flushes(random.u64(..900), 0)
            };
            spawn_randomly(&mut world, &mut random, id, reaction);
        }
        world.signal(if random.bool() { TERM } else { INT });
        world.pass(100_000);
        assert_eq!(world.exit.map(|exit| exit.1), Some(0), "seed {seed}");
    }
}

fn play(world: &mut World<'_>, random: &mut Rng) -> Story {
    let mut story = Story {
        request: None,
        in_time: false,
        command_end: None,
    };
    for id in 3..random.i32(4..30) {
        let alive: Vec<i32> = world
            .processes
            .keys()
            .copied()
            .filter(|&id| id < HOOK)
            .collect();
        match (random.u8(..10), random.choice(alive)) {
            _ if world.exit.is_some() => break,
            (0..4, Some(_)) => {
                let reaction = random_reaction(random);
                spawn_randomly(world, random, id, reaction);
            }
            (4, Some(id)) => world.end(id, random.u8(..2)),
            (5, _) => {
                story.request.get_or_insert(world.now);
                story.in_time |= world.command_end.is_none();
                world.signal(if random.bool() { TERM } else { INT });
            }
            (6, _) => world.signal(HUP),
            _ => world.pass(random.u64(..3_000)),
        }
    }
    world.pass(30_000);
    story.command_end = world.command_end;
    story
}

fn spawn_randomly(world: &mut World<'_>, random: &mut Rng, id: i32, reaction: Reaction) {
    let parent = random.choice(
        world
            .processes
            .keys()
            .copied()
            .filter(|&id| id < HOOK)
            .collect::<Vec<_>>(),
    );
    let now = world.now;
    let model = world.spawn(id, parent, reaction);
    let mut sometimes = || random.u8(..4) == 0;
    if sometimes() {
        model.in_group(id);
    }
    if sometimes() {
        model.starting_until = now + ms(400);
    }
    if sometimes() {
        model.ignoring(INT).ignoring(QUIT);
    }
    if random.bool() {
        model.reading(random.u64(..3));
    }
    if random.bool() {
        model.writing(random.u64(..3));
    }
}

fn random_reaction(random: &mut Rng) -> Reaction {
    match random.u8(..10) {
        0..3 => Dies,
        3..7 => Flushes(random.u64(..7_000), random.u8(..2)),
        7..9 => Survives,
        _ => Stuck,
    }
}

fn random_policy(random: &mut Rng) -> Policy {
    let drain_delay = secs(random.u64(..4));
    let grace = random.bool().then(|| drain_delay + secs(random.u64(3..9)));
    Policy {
        drain_delay,
        grace,
        has_hook: grace.is_some() && random.bool(),
        stop_signal: (random.u8(..4) == 0).then_some(QUIT),
        scope: if random.bool() {
            Scope::Group
        } else {
            Scope::Child
        },
        leftover_timeout: secs(random.u64(..6)),
        ..policy()
    }
}
