"""Prints the results against their targets, for each group of repositories, and lists every miss."""

from collections import Counter
from statistics import median

ROWS = {
    "real": ("The real commit, where its tests fail without it", "at least 95%", lambda share: share >= 0.95),
    "comment": ("Only a comment in the changed source", "none", lambda share: share == 0),
    "hollow": ("The real source, with its tests' assertions removed", "at most 10%", lambda share: share <= 0.1),
    "source": ("The real source alone, where the old tests pass before and after", "none", lambda share: share == 0),
    "broken": ("A change that fails the project's own suite", "none", lambda share: share == 0),
}


def print_summary(results: list[dict]) -> bool:
    """Returns whether every target that has a figure is met."""
    groups = _by(results, "group")
    tables = groups if len(groups) == 1 else groups | {"all groups": results}
    met = [_print_table(name, rows) for name, rows in tables.items()]
    _print_checks(results)
    print("\n# Misses")
    for row in results:
        if row["outcome"] == "miss":
            said = " ".join(row["reason"].split())[:240]
            print(f"{row['repository']} {row['commit'][:10]} {row['variant']}: {row['status']}: {said}")
            print(f"    {row['logs']}")
    return all(met)


def _print_table(group: str, results: list[dict]) -> bool:
    repositories, commits = _by(results, "repository"), _by(results, "commit")
    languages = sorted({language for row in results for language in row["languages"]})
    print(f"\n# {group}: {len(commits)} commits of {len(repositories)} repositories, in {', '.join(languages)}")
    met = []
    for variant, rows in _by(results, "variant").items():
        if variant in ROWS:
            met.append(_print_variant(variant, rows))
    real = _real_runs(results)
    started = [rows[-1]["started"] for rows in _by(real, "repository").values()]
    if started:
        figure = f"{sum(started)} of {len(started)}"
        is_met = sum(started) >= 0.9 * len(started)
        met.append(_line("Starts with no config and no model, on the latest commit", figure, "at least 90%", is_met))
    proof_times = [(row["proof_seconds"], _tests_seconds(row)) for row in real if row["status"] == "verified"]
    timed = list(filter(_can_be_timed, real))
    first = [_against_hand(row) for row in timed if row["first"]]
    later = [row for row in timed if not row["first"]]
    after_apply = [_against_hand(row) for row in later if row.get("after_apply")]
    on_other_files = [_against_hand(row) for row in later if not row.get("after_apply")]
    fix_rounds = [row for row in results if row["variant"] == "fix-round" and row["outcome"] != "apart"]
    met += [
        _ratio("Time that proof adds, in runs of the tests", proof_times, 1),
        _ratio("The same, where the tests take 3 s or more", [pair for pair in proof_times if pair[1] >= 3], 1),
        _ratio("A first run, against installing and checking once", first, 2.5),
        _ratio("A later run from what the last applied, against checking", after_apply, 2),
        _ratio("A later run from other files, against checking", on_other_files, 2),
        _ratio("A fix round that still fails, against the suite", list(map(_against_suite, fix_rounds)), 0.1),
    ]
    return all(met)


def _print_variant(variant: str, rows: list[dict]) -> bool:
    what, target, is_met = ROWS[variant]
    counted = [row for row in rows if row["outcome"] != "apart"]
    verified = sum(row["status"] == "verified" for row in counted)
    met = not counted or is_met(verified / len(counted))
    _line(what, f"{verified} of {len(counted)} verified", target, met)
    remarks = [f"apart: {row['why']}" for row in rows if row["why"]]
    remarks += ["judged by omc's plain checks" for row in counted if row["judged_by"] == "omc"]
    remarks += ["run again without linters" for row in counted if row.get("without_linters")]
    for remark, number in Counter(remarks).most_common():
        print(f"    {number:>4} {remark}")
    return met


def _tests_seconds(row: dict) -> float:
    return sum(check["seconds"] for check in row["checks"] if check["kind"] == "test")


def _can_be_timed(row: dict) -> bool:
    """Only a run that ends with a proof, of a commit whose checks all pass, by hand too."""
    passes_by_hand = not row.get("by_hand", {}).get("failed")
    return row["status"] == "verified" and passes_by_hand and all(check["passed"] for check in row["checks"])


def _against_hand(row: dict) -> tuple[float, float]:
    """Without commands to run by hand, the time that omc's own commands took for one run stands in."""
    if hand := row.get("by_hand"):
        return row["seconds"], hand["seconds"] if hand["with_install"] == row["first"] else 0
    return row["seconds"], row["baseline_seconds"] if row["first"] else sum(c["seconds"] for c in row["checks"])


def _against_suite(row: dict) -> tuple[float | None, float]:
    return row["second_round_seconds"], row["longest_baseline_check"]


def _ratio(what: str, pairs: list[tuple[float | None, float]], most: float) -> bool:
    timed = [(spent, against) for spent, against in pairs if spent is not None and against]
    if not timed:
        return True
    ratio = median(spent / against for spent, against in timed)
    _line(f"{what} (median)", f"{ratio:.2f} times", f"at most {most}", ratio <= most)
    spent, against = map(median, zip(*timed, strict=True))
    print(f"    {len(timed):>4} runs, with medians of {spent:.1f} s and {against:.1f} s")
    return ratio <= most


def _line(what: str, figure: str, target: str, met: bool) -> bool:
    print(f"{what:<68}{figure:>22}   {target}{'' if met else '   MISSED'}")
    return met


def _print_checks(results: list[dict]) -> None:
    print("\n# The checks of each repository's latest commit, for a reader to compare")
    for repository, rows in _by(_real_runs(results), "repository").items():
        latest = rows[-1]
        print(repository)
        for command in latest.get("by_hand", {}).get("checks", []):
            print(f"    by hand: {command}")
        for check in latest["checks"]:
            print(f"    omc:     {check['command']}" + (f" (in {check['cwd']})" if check["cwd"] else ""))


def _real_runs(results: list[dict]) -> list[dict]:
    return [row for row in results if row["variant"] in ("real", "time") and "status" in row]


def _by(rows: list[dict], key: str) -> dict[str, list[dict]]:
    groups: dict[str, list[dict]] = {}
    for row in rows:
        groups.setdefault(row[key], []).append(row)
    return groups
