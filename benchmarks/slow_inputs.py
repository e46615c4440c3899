"""Each parser's slowest input of those tried: a piece of its sample, repeated until the text is 200 KB long."""

import random
import sys
import time
from contextlib import suppress

from rig import report, run_all, scratch_world

from omc.core.errors import UsageError

TRIES, SMALL, SIZES, MAX_SECONDS = 150, 4000, (25_000, 50_000, 100_000, 200_000), 2.0


def seconds(parse, head, piece, tail, size):
    began = time.process_time()
    with suppress(UsageError):
        parse(head + piece * (size // len(piece)) + tail)
    return time.process_time() - began


def grown(parse, shape):
    """It stops growing once it is too slow."""
    for size in SIZES:
        if (taken := seconds(parse, *shape, size)) > MAX_SECONDS:
            break
    return taken / size, taken, size, shape


def shapes(samples):
    dice = random.Random(0)
    for _ in range(TRIES):
        sample = dice.choice(samples)
        start = dice.randrange(len(sample))
        end = start + dice.choice([1, 1, 2, 4, 12, 40])
        yield sample[:start], sample[start:end], dice.choice(["", "!", sample[end:]])


def slowest_inputs():
    with scratch_world():
        from parsers import PARSERS

        for name in sys.argv[1:] or PARSERS:
            parse, samples = PARSERS[name]
            suspects = sorted(shapes(samples), key=lambda shape: seconds(parse, *shape, SMALL))[-3:]
            _, worst, size, (head, piece, _) = max(grown(parse, shape) for shape in suspects)
            what = f"{name}: {head[-12:]!r}, then {size // 1000} KB of {piece[:12]!r}"
            report(what, f"{worst:.2f} s", f"under {MAX_SECONDS:.0f} s", worst < MAX_SECONDS)


if __name__ == "__main__":
    run_all(slowest_inputs)
