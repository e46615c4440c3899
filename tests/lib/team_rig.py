"""Starts teams from a list of tasks."""

import json


def task(name, **fields):
    return {"id": name, "description": f"Do {name}", **fields}


def team_arguments(world, lineup, tasks, *flags, check="true"):
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    return ["team", lineup, "--plan", "../plan.json", *(["--check", check] if check else []), "--json", *flags]


def run_team(world, lineup, tasks, *flags, **options):
    return world.omc(*team_arguments(world, lineup, tasks, *flags, **options))
