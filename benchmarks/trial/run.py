"""Has each task done in four ways, and then judges each result by tests that no agent and no run has seen.

With an agent and your own login:   python benchmarks/trial/run.py --worker claude --model haiku
With a model that calls no tools:   python benchmarks/trial/run.py --url http://127.0.0.1:8080/v1 --model NAME

What the model writes is run on this machine.
"""

import argparse
import json
import os
import random
import shutil
import sys
import sysconfig
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import arms
import tasks
from summary import ARMS, print_summary

ORDER_SEED = 0


def chosen_tasks(options):
    """In a fixed random order, and without those that their own solution fails."""
    known = tasks.from_mbpp(options.mbpp, options.tuning) if options.mbpp else tasks.built_in()
    random.Random(ORDER_SEED).shuffle(known)
    if unknown := set(options.tasks) - {task.name for task in known}:
        sys.exit(f"There is no task named {', '.join(sorted(unknown))}.")
    wanted = (task for task in known if task.name in options.tasks or not options.tasks)
    return list(islice((task for task in wanted if task.is_solved_by(task.solution)), options.count))


def configure(folder, options):
    os.environ["OMC_STATE_DIR"] = str(folder / "state")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    os.environ.update({f"OMC_MODEL_{tier}": options.model for tier in ("HAIKU", "SONNET", "OPUS")})
    if options.url:
        options.worker, os.environ["XDG_CONFIG_HOME"] = "whole-files", str(folder)
        command = [
            sys.executable,
            str(Path(__file__).resolve().with_name("whole_files.py")),
            options.url,
            options.model,
        ]
        config = {"workers": {"whole-files": {"command": command}}, "checkTimeout": 2 * tasks.TIME_LIMIT}
        (folder / "oh-my-crew").mkdir(exist_ok=True)
        (folder / "oh-my-crew/config.jsonc").write_text(json.dumps(config))


def all_arms(folder, task, options):
    """Does one task in each way, unless the folder has its result already."""
    file = folder / f"{task.name}.json"
    if file.exists():
        return json.loads(file.read_text())
    shutil.rmtree(folder / task.name, ignore_errors=True)
    result = {"task": task.name}

    def do(name, arm, **more):
        project = task.write_project(folder / task.name / name.replace(" ", "-"))
        began = time.monotonic()
        work = arm(project, task, options, **more)
        result[name] = {**asdict(work), "seconds": time.monotonic() - began, "solved": task.is_solved_by(work.code)}

    do("alone", arms.alone)
    do("omc run", arms.omc_run)
    do("omc attempts", arms.omc_run, attempts=options.attempts)
    do("plain loop", arms.plain_loop, calls=result["omc attempts"]["calls"])
    file.write_text(json.dumps(result, indent=1))
    return result


def trial(folder, options):
    configure(folder, options)
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for ended in as_completed(pool.submit(all_arms, folder, task, options) for task in chosen_tasks(options)):
            results.append(result := ended.result())
            said = (f"{arm}: {result[arm]['status']}, {'' if result[arm]['solved'] else 'not '}solved" for arm in ARMS)
            print(f"{result['task']:12}{'; '.join(said)}", flush=True)
    print_summary(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="a task's name or a problem's number; by default all")
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("--worker", help="one of omc's workers")
    who.add_argument("--url", help="the base URL of an OpenAI-compatible server")
    parser.add_argument("--model", required=True, help="for the author and the reviewer")
    parser.add_argument(
        "--mbpp", metavar="FILE", help="CodeT's file of MBPP's problems, in place of the built-in tasks"
    )
    parser.add_argument("--tuning", action="store_true", help="take the problems outside MBPP's test split")
    parser.add_argument("--count", type=int, help="take only the first so many tasks")
    parser.add_argument("--attempts", type=int, default=4)
    parser.add_argument("--max-iterations", type=int, help="by default omc's own")
    parser.add_argument("--jobs", type=int, default=1, help="how many tasks are done at once")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for projects and logs; a trial there is continued")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="omc-trial-") as scratch:
        kept = (given.keep or Path(scratch)).resolve()
        kept.mkdir(exist_ok=True)
        trial(kept, given)
