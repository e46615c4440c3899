"""Replays the recent commits of local git repositories through `omc run`, with a scripted author and reviewer.

The repositories are only read, but their code is run: by omc in its sandbox, and with --by-hand outside of any.
The folder that a repository lies in is its group in the summary. docs/measurements.md has the method.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from replaying.by_hand import ByHand
from replaying.cases import Cases
from replaying.history import Commit, commits_to_time, git, language_of, recent_commits
from replaying.runner import Runner
from replaying.scratch import Scratch
from replaying.summary import print_summary
from replaying.variants import MAKERS

VARIANTS = [*MAKERS, "fix-round", "time"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("repositories", nargs="*", type=absolute, metavar="REPO")
    add("--commits", type=int, default=10, help="how many of each repository (default 10)")
    add(
        "--variants",
        default=",".join(MAKERS),
        help="with commas (default %(default)s); fix-round is for slow suites; time applies three of the commits",
    )
    add("--jobs", type=int, default=1, help="repositories at a time (default 1)")
    add(
        "--by-hand",
        type=absolute,
        metavar="FILE",
        help='{"folder name": {"install": "", "test": [], "lint": [], "type": []}}',
    )
    add("--results", type=absolute, default="replay.jsonl", metavar="FILE", help="is added to; what it has is skipped")
    add("--caches", type=absolute, metavar="FOLDER", help="for downloads (default: beside the results)")
    add("--time-limit", type=float, default=900, metavar="SECONDS", help="for one run or command (default 900)")
    add("--summary", action="store_true", help="print the tables and the misses; exit with 1 if a target is missed")
    options = parser.parse_args()
    named = options.variants.split(",")
    if unknown := set(named) - set(VARIANTS):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(VARIANTS)}")
    if "time" in named and len(named) > 1:
        parser.error("time goes with no other variant, whose runs would do some of its work")
    options.variants = [variant for variant in VARIANTS if variant in named]
    options.caches = options.caches or options.results.with_suffix(".caches")
    if not options.repositories and not (options.summary and options.results.exists()):
        parser.error("name a repository, or give --summary and --results that exist")
    for repository in options.repositories:
        try:
            git(repository, "rev-parse", "HEAD")
        except subprocess.CalledProcessError:
            parser.error(f"{repository} is not a git repository with a commit")
    return options


def absolute(text: str) -> Path:
    return Path(text).resolve()


def read_results(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def work_left(options: argparse.Namespace, repository: Path) -> list[tuple[Commit, list[str]]]:
    done = {(row["repository"], row["commit"], row["variant"]) for row in read_results(options.results)}
    work = []
    commits = recent_commits(repository, options.commits)
    for commit in commits_to_time(commits) if options.variants == ["time"] else commits:
        if variants := [each for each in options.variants if (repository.name, commit.id, each) not in done]:
            work.append((commit, variants))
    return work


def replay(options: argparse.Namespace, repository: Path) -> None:
    work = work_left(options, repository)
    if not work:
        print(f"{repository.name}: no commit that changes source and tests is left to replay", flush=True)
        return
    commands = json.loads(options.by_hand.read_text()).get(repository.name) if options.by_hand else None
    with tempfile.TemporaryDirectory(prefix="omc-replay-", ignore_cleanup_errors=True) as folder:
        scratch = partial(Scratch, repository=repository, caches=options.caches, time_limit=options.time_limit)
        runner = Runner(scratch(Path(folder, "omc")))
        by_hand = ByHand(scratch(Path(folder, "hand")), commands) if commands else None
        for commit, variants in work:
            cases = Cases(commit, runner, by_hand)
            for variant in variants:
                row = describe(commit, variant) | cases.judge(variant)
                if is_worth_reading(row):
                    logs = options.results.with_suffix(".logs") / f"{repository.name}-{commit.id[:10]}-{variant}"
                    runner.keep_logs(row, logs)
                    if by_hand and by_hand.log.exists():
                        shutil.copy(by_hand.log, logs)
                    row["logs"] = str(logs)
                record(options.results, row)


def describe(commit: Commit, variant: str) -> dict:
    return {
        "group": commit.repository.parent.name,
        "repository": commit.repository.name,
        "commit": commit.id,
        "subject": commit.subject,
        "languages": sorted(set(map(language_of, commit.source))),
        "variant": variant,
    }


def is_worth_reading(row: dict) -> bool:
    """A miss, or a run that counts for nothing and did not end `verified`."""
    return row["outcome"] == "miss" or (row["outcome"] == "apart" and row.get("status", "verified") != "verified")


def record(results: Path, row: dict) -> None:
    row.pop("log", None)
    with results.open("ab", buffering=0) as file:  # in one write, since other jobs add lines too
        file.write(json.dumps(row).encode() + b"\n")
    ended = f"{row['status']} in {row['seconds']} s" if "status" in row else "not run"
    print(
        f"{row['repository']} {row['commit'][:10]} {row['variant']}: {ended}: {row['outcome']} {row['why']}", flush=True
    )


def main() -> None:
    options = parse_options()
    options.results.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        jobs = {repository: pool.submit(replay, options, repository) for repository in options.repositories}
    errors = {repository: error for repository, job in jobs.items() if (error := job.exception())}
    is_met = not options.summary or print_summary(read_results(options.results))
    for repository, error in errors.items():
        print(f"{repository} was not replayed to the end: {error!r}{error.__cause__ or ''}", file=sys.stderr)
    sys.exit(bool(errors) or not is_met)


if __name__ == "__main__":
    main()
