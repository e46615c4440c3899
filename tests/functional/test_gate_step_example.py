"""The gate step that docs/development.md shows works as it is printed there."""

import re

from support import CHECK, FIX, FIXED, REPOSITORY

import omc
from omc.gate.pipeline import GATE_STEPS, GateStep


def test_it_finds_a_line_in_the_middle_of_a_long_file(world, monkeypatch):
    example = {}
    exec(re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/development.md").read_text(), re.S)[1], example)
    monkeypatch.setattr("omc.gate.judge.GATE_STEPS", [GateStep("markers", example["run"]), *GATE_STEPS])
    filler = "an ordinary line of text\n" * 6000
    world.commit()
    agent = world.script(
        {"write": {"calc.py": FIXED, "long": f"{filler}TODO-REMOVE\n{filler}"}}, FIX | {"run": "rm long"}
    )
    events = []
    run = omc.run("Fix add", checks=[CHECK[1]], cwd=world.root, on_event=events.append)
    assert (run.status, run.iterations) == ("verified", 2)
    assert "a marker is left in long" in agent.briefs("executor")[1]
    assert ("failed", "a marker is left in long") in [(event.kind, event.text) for event in events]
