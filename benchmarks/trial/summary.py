"""The trial's table, with its uncertainty."""

import math

ARMS = ("alone", "plain loop", "omc run", "omc attempts")
COMPARED = (("omc run", "alone"), ("omc attempts", "alone"), ("omc attempts", "plain loop"))
SAYS_DONE = ("done", "verified", "reviewed")


def wilson_interval(successes, tries, z=1.96):
    """The 95% interval of a rate."""
    middle = (successes + z * z / 2) / (tries + z * z)
    half = z * math.sqrt(successes * (tries - successes) / tries + z * z / 4) / (tries + z * z)
    return max(middle - half, 0), min(middle + half, 1)


def sign_test(wins, losses):
    """How likely so uneven a split of the tasks that only one arm solved is, if the arms are equally good."""
    tail = sum(math.comb(wins + losses, fewer) for fewer in range(min(wins, losses) + 1))
    return min(1, 2 * tail / 2 ** (wins + losses))


def print_summary(results):
    """`results` has one entry for each task, with the result of each arm."""
    print(f"\n{f'Of {len(results)} tasks':16}", end="")
    print(f"{'solved':>8}{'95% interval':>15}{'said done':>11}{'falsely':>9}{'calls':>7}{'time':>9}{'cost':>10}")
    for arm in ARMS:
        works = [result[arm] for result in results]
        solved = sum(work["solved"] for work in works)
        low, high = wilson_interval(solved, len(works))
        said_done = [work for work in works if work["status"] in SAYS_DONE]
        costs = [work["cost_usd"] for work in works]
        cost = "no price" if None in costs else f"${sum(costs):.2f}"
        print(
            f"{arm:16}{solved:>8}{f'{low:.0%} to {high:.0%}':>15}{len(said_done):>11}"
            f"{sum(not work['solved'] for work in said_done):>9}{sum(work['calls'] for work in works):>7}"
            f"{sum(work['seconds'] for work in works):>7.0f} s{cost:>10}"
        )
    print()
    for arm, other in COMPARED:
        wins = sum(result[arm]["solved"] > result[other]["solved"] for result in results)
        losses = sum(result[arm]["solved"] < result[other]["solved"] for result in results)
        print(f"Only {arm} solved {wins}, and only {other} {losses}: p = {sign_test(wins, losses):.3f}")
