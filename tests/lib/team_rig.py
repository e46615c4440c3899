"""Starts teams from a list of tasks."""

import json

from support import ANY_CHANGE


def task(name, **fields):
    return {"id": name, "description": f"Do {name}", **fields}


def team_arguments(world, lineup, tasks, *flags, check=ANY_CHANGE):
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    return ["team", lineup, "--plan", "../plan.json", *(["--check", check] if check else []), "--json", *flags]


def run_team(world, lineup, tasks, *flags, **options):
    return world.omc(*team_arguments(world, lineup, tasks, *flags, **options))
