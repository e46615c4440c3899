"""Each parser's slowest input of those tried: a piece of its sample, repeated until the text is 200 KB long."""

import random
import signal
import sys
import time
from contextlib import suppress

from rig import OutOfTime, raise_out_of_time, report, run_all, scratch_world, under

from omc.core.errors import UsageError

TRIES, SMALL, SIZES, MAX_SECONDS = 150, 4000, (25_000, 50_000, 100_000, 200_000), 2.0
GIVE_UP_SECONDS = 15
# Its time grows only in step with the text, but 200 KB can hold 25,000 commands, each of which is judged.
OWN_LIMITS = {"CI and task files": 12.0}


def seconds(parse, head, piece, tail, size):
    """An input that would take for ever is given up, and counts with the time that it had."""
    began = time.process_time()
    signal.signal(signal.SIGVTALRM, raise_out_of_time)
    signal.setitimer(signal.ITIMER_VIRTUAL, GIVE_UP_SECONDS)
    with suppress(UsageError, OutOfTime):
        parse(head + piece * (size // len(piece)) + tail)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - began


def grown(parse, shape, limit):
    """It stops growing once it is too slow."""
    for size in SIZES:
        if (taken := seconds(parse, *shape, size)) > limit:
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
            limit = OWN_LIMITS.get(name, MAX_SECONDS)
            suspects = sorted(shapes(samples), key=lambda shape: seconds(parse, *shape, SMALL))[-3:]
            _, worst, size, (head, piece, _) = max(grown(parse, shape, limit) for shape in suspects)
            what = f"{name}: {head[-12:]!r}, then {size // 1000} KB of {piece[:12]!r}"
            report(what, f"{worst:.2f} s", *under(limit, worst * SIZES[-1] / size))


if __name__ == "__main__":
    run_all(slowest_inputs)
