"""How often the ranking of `--attempts` picks a right solution, on generated solutions and tests with known results.

    python benchmarks/chooser.py FOLDER

FOLDER holds three files of the repository microsoft/CodeT (Chen et al., 2022): the HumanEval problems, and
CodeGen-16B's 100 solutions and 100 sets of tests for each. An attempt is solution N with those of the tests in set N
that it passes, and it has a witness if one of those fails on an empty function. No model is asked, so no test is ever
found wrong. The generated code runs in omc's sandbox.
"""

import ast
import json
import multiprocessing
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache
from pathlib import Path

from rig import OutOfTime, raise_out_of_time, report, run_all, scratch_world

from omc import sandbox
from omc.config.sandbox import Sandbox
from omc.sandbox.needs import SandboxNeeds
from omc.workflows.attempts.ranking import Contender, ranked

SAMPLES = "HumanEval_codegen16B_temp0.8_topp0.95_num100_max300"
END_OF_SAMPLE = re.compile(r"\n(class|def|#|if|print)")
TEST_SECONDS, HIDDEN_SECONDS, MAX_TIMEOUTS = 0.03, 1, 3
GROUP = 10
DOCUMENTED = 0.256
NOW_RUNNING = multiprocessing.RawValue("i")


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def problems_in(folder):
    """Each problem with its solutions and its sets of tests. The prompt for tests begins with that for code."""
    solutions = {row["prompt"]: row["samples"] for row in rows(folder / f"{SAMPLES}_code_solution.jsonl")}
    tests = {row["prompt"]: row["samples"] for row in rows(folder / f"{SAMPLES}_test_case.jsonl")}
    for problem in rows(folder / "HumanEval_for_code_generation.jsonl"):
        prompt, name = problem["prompt"], problem["entry_point"]
        sets = next(samples for asked, samples in tests.items() if asked.startswith(prompt.rstrip()))
        code = [prompt + END_OF_SAMPLE.split(sample)[0] for sample in solutions[prompt]]
        yield {
            "start": f"{prompt}    pass\n",
            "code": code,
            "tests": [assertions(each, name) for each in sets],
            "hidden": f"{problem['test']}\ncheck({name})",
        }


def assertions(sample, name):
    found = []
    for piece in f"assert {sample}".split("assert ")[1:]:
        test = f"assert {END_OF_SAMPLE.split(piece)[0].strip()}"
        with suppress(SyntaxError, ValueError):
            found += [test] if name in test and ast.parse(test) else []
    return found


def judge(problem, fatal):
    """For each group of attempts: the share that is right, whether any is, whether the chosen one is, and
    whether any has a witness."""
    timeouts = dict.fromkeys([*problem["code"], problem["start"]], 0) | dict.fromkeys(fatal, MAX_TIMEOUTS)

    @cache
    def passes(code, test, seconds=TEST_SECONDS):
        if timeouts[code] >= MAX_TIMEOUTS:
            return False
        NOW_RUNNING.value = list(timeouts).index(code)
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
            try:
                exec(f"{code}\n{test}", {})
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException as error:
            timeouts[code] += isinstance(error, OutOfTime)
            return False
        return True

    attempts = list(zip(problem["code"], problem["tests"], strict=False))
    is_right = [passes(code, problem["hidden"], HIDDEN_SECONDS) for code, _ in attempts]
    results = []
    for first in range(0, len(attempts), GROUP):
        group = dict(list(enumerate(attempts))[first : first + GROUP])
        own = {number: [test for test in tests if passes(code, test)] for number, (code, tests) in group.items()}
        witnessed = [number for number in group if not all(passes(problem["start"], test) for test in own[number])]
        contenders = []
        for number in witnessed:
            code = group[number][0]
            failed = {other: [test for test in own[other] if not passes(code, test)] for other in witnessed}
            contenders.append(Contender(number, sum(map(bool, map(str.strip, code.splitlines()))), failed))
        chosen = ranked(contenders)[0].number if contenders else first
        right = [is_right[number] for number in group]
        results.append((statistics.mean(right), any(right), is_right[chosen], bool(contenders)))
    return [statistics.mean(column) for column in zip(*results, strict=True)]


def confine_worker():
    signal.signal(signal.SIGPROF, raise_out_of_time)
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def judge_in_own_process(problem):
    """A solution may crash the interpreter. The problem is then judged again, with that one failing all tests."""
    fatal = []
    while True:
        with (
            suppress(BrokenProcessPool),
            ProcessPoolExecutor(1, multiprocessing.get_context("fork"), confine_worker) as pool,
        ):
            return pool.submit(judge, problem, fatal).result()
        crashed = list(dict.fromkeys([*problem["code"], problem["start"]]))[NOW_RUNNING.value]
        assert crashed not in fatal
        fatal.append(crashed)


def inside_sandbox():
    print(json.dumps(list(map(judge_in_own_process, json.load(sys.stdin)))))


def chooser():
    problems = json.dumps(list(problems_in(Path(sys.argv[1]).resolve())))
    with scratch_world() as world:
        settings = Sandbox(allowRead=[str(Path(__file__).resolve().parents[1])])
        folders = dict.fromkeys(("checkout", "workspace"), world.root) | {"git_dir": world.root / ".git"}
        world.commit()
        request = sandbox.Request(
            settings, dict(os.environ), **folders, private=world.folder / "own", needs=SandboxNeeds()
        )
        with sandbox.confined([sys.executable, str(Path(__file__).resolve()), "--inside"], request) as (argv, env):
            ended = subprocess.run(
                argv, input=problems, env=env, cwd=world.root, stdout=subprocess.PIPE, text=True, check=True
            )
    at_random, perfect, ours, witnessed = zip(*json.loads(ended.stdout), strict=True)
    gains = [chosen - random for chosen, random in zip(ours, at_random, strict=True)]
    margin = 1.96 * statistics.stdev(gains) / len(gains) ** 0.5
    report(f"A random one of {GROUP} attempts is right, over {len(ours)} problems", f"{statistics.mean(at_random):.1%}")
    solved = statistics.mean(ours)
    report("The one that omc ranks first", f"{solved:.1%}", f"{DOCUMENTED:.1%} or more", solved > DOCUMENTED - 0.005)
    report("Its gain over a random one, with the 95% interval", f"{statistics.mean(gains):.1%} ± {margin:.1%}")
    report(
        "The same on the odd problems alone",
        f"{statistics.mean(ours[1::2]):.1%}",
        f"random: {statistics.mean(at_random[1::2]):.1%}",
    )
    report("Groups in which any attempt has a witness", f"{statistics.mean(witnessed):.1%}")
    report("Any of the attempts is right", f"{statistics.mean(perfect):.1%}")


if __name__ == "__main__":
    inside_sandbox() if sys.argv[1] == "--inside" else run_all(chooser)
