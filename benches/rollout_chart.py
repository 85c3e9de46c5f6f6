"""Draws rollouts as SVG: one panel each, with the requests sent in every quarter of a second."""

import collections
import math
from collections.abc import Iterator, Mapping

from harness.rolling_restart import Rollout

BAR_SECONDS = 0.25
WIDTH, LEFT, RIGHT = 760, 56, 24
HEADER, PANEL, PLOT, FOOTER = 64, 164, 92, 22
# The chart brings its own background, so it reads the same on a light page and a dark one.
PAPER, INK, MUTED, ANSWERED, FAILED = "#ffffff", "#1f2328", "#59636e", "#b9cfe8", "#cf222e"


def text(x: float, y: float, words: str, colour: str = MUTED, anchor: str = "start", size: int = 13) -> str:
    weight = ' font-weight="bold"' if size > 13 else ""
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}" font-size="{size}"{weight}>{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def summary(init: str, rollout: Rollout) -> str:
    return f"{init}: {len(rollout.failed):,} of {len(rollout.requests):,} requests failed"


def panel(top: float, init: str, rollout: Rollout, seconds: int, rate: int) -> Iterator[str]:
    start = rollout.requests[0].sent
    base = top + 44 + PLOT
    per_second = (WIDTH - LEFT - RIGHT) / seconds
    sent = collections.Counter(int((r.sent - start) / BAR_SECONDS) for r in rollout.requests)
    failed = collections.Counter(int((r.sent - start) / BAR_SECONDS) for r in rollout.failed)
    per_request = PLOT / max(rate * BAR_SECONDS, *sent.values())

    yield text(LEFT, top + 14, summary(init, rollout), FAILED if rollout.failed else INK, size=15)
    for counts, colour in [(sent, ANSWERED), (failed, FAILED)]:
        for bar, count in sorted(counts.items()):
            x, height = LEFT + bar * BAR_SECONDS * per_second, count * per_request
            yield box(x, base - height, BAR_SECONDS * per_second * 0.85, height, colour)
    for replica, moment in rollout.stops.items():
        x = LEFT + (moment - start) * per_second
        yield box(x, base - PLOT - 18, 1.2, PLOT + 18, INK)
        yield text(x + 5, base - PLOT - 6, f"restart {replica}", INK)

    yield box(LEFT, base, WIDTH - LEFT - RIGHT, 1, MUTED)
    for level in [0, rate / 2, rate]:
        yield text(LEFT - 8, base - level * BAR_SECONDS * per_request + 4, f"{level:g}", anchor="end")
    for second in range(0, seconds + 1, math.ceil(seconds / 12)):
        yield text(LEFT + second * per_second, base + 17, str(second), anchor="middle")


def draw(rollouts: Mapping[str, Rollout], rate: int) -> str:
    seconds = math.ceil(max(r.requests[-1].sent - r.requests[0].sent for r in rollouts.values()))
    height = HEADER + PANEL * len(rollouts) + FOOTER
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" role="img" font-family="Helvetica, Arial, sans-serif">',
        f"<title>{'; '.join(summary(init, rollout) for init, rollout in rollouts.items())}</title>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8"'
        f' fill="{PAPER}" stroke="#d1d9e0"/>',
        text(LEFT, 28, "Requests per second during a rolling restart", INK, size=17),
        text(LEFT, 47, "Two gunicorn replicas behind sh -c. HAProxy is 1 s behind and does not retry."),
    ]
    for x, label, colour in [(WIDTH - 172, "answered", ANSWERED), (WIDTH - 78, "failed", FAILED)]:
        parts += [box(x, 17, 12, 12, colour), text(x + 17, 28, label)]
    for row, (init, rollout) in enumerate(rollouts.items()):
        parts += panel(HEADER + PANEL * row, init, rollout, seconds, rate)
    parts += [text((WIDTH + LEFT - RIGHT) / 2, height - 14, "seconds", anchor="middle"), "</svg>\n"]
    return "\n".join(parts)
