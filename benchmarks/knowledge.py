"""Recall's quality and speed, and the history index. Usage: knowledge.py [--locomo FOLDER] [quality|speed|history]...

FOLDER holds conversations of LoCoMo (Maharana et al., 2024), one JSON file each, as
{"notes": {NAME: {"date": ..., "text": ...}}, "questions": [{"question": ..., "notes": [NAME, ...]}]}.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
from rig import median_seconds, quietly, report, run_all, scratch_world, under

from mcp_client import served  # isort: skip
from omc.knowledge.memory.store import Memory  # isort: skip

MODEL_HUB = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
DICE = random.Random(1)
WORDS = ["".join(DICE.choices("abcdefghijklmnoprstuvw", k=DICE.randint(3, 9))) for _ in range(30_000)]
ZIPF = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(WORDS))))


def prose(words):
    return " ".join(DICE.choices(WORDS, cum_weights=ZIPF, k=words))


def measure(what, action, times, limit=None):
    """The median on the clock, and the mean of the processor time, which other work on the machine inflates less."""

    def processor():
        return sum(os.times()[:4]) + sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children())

    before, seconds = processor(), median_seconds(action, times)
    figure = f"{seconds:.3f} s ({(processor() - before) / times:.3f} s CPU, load {os.getloadavg()[0]:.0f})"
    report(what, figure, *(under(limit, seconds) if limit else ()))


def quality():
    files = sorted(Path(ARGUMENTS.locomo).glob("*.json")) if ARGUMENTS.locomo else []
    if not files:
        return print("Hit@1 was not measured: LoCoMo is not part of this project. Name its folder with --locomo.")
    with scratch_world() as world:
        os.environ.update(MODEL_HUB)
        for provider, target in (("none", 0.71), ("local", 0.73)):
            world.configure(memory={"embedding": {"provider": provider}})
            for dated in (False, True):
                hits = [
                    first_hits(world.folder / f"{file.stem}-{dated}", json.loads(file.read_bytes()), dated)
                    for file in files
                ]
                share = statistics.mean(itertools.chain(*hits))
                each = " ".join(f"{statistics.mean(found):.2f}" for found in hits)
                notes = "dated" if dated else "undated"
                what = f"Hit@1 of {sum(map(len, hits))}, embeddings {provider}, {notes} notes ({each})"
                report(what, f"{share:.3f}", f"at least {target}", share >= target)
    return None


def first_hits(project, conversation, dated):
    (folder := project / ".omc/memory/notes").mkdir(parents=True, exist_ok=True)
    for name, note in conversation["notes"].items():
        date = f"createdAt: {json.dumps(note['date'])}\n" if dated else ""
        (folder / f"{name}.md").write_text(f"---\ntitle: Conversation\n{date}---\n{note['text']}")
    memory = Memory.at(project)
    assert not (problems := memory.status(embed_for=600)["problems"]), problems
    asked = conversation["questions"]
    return [any(hit.note.id in each["notes"] for hit in memory.recall(each["question"], 1)) for each in asked]


def speed():
    with scratch_world() as world:
        world.commit()
        (folder := world.root / ".omc/memory/notes").mkdir(parents=True)

        def search():
            quietly(sys.executable, "-m", "omc", "memory", "search", prose(6), cwd=world.root)

        for first, total in ((0, 10_000), (10_000, 100_000)):
            for number in range(first, total):
                body = "\n\n".join(prose(40) for _ in range(3))
                (folder / f"{number}.md").write_text(
                    f"---\ntitle: {prose(5)}\ncreatedAt: 2026-01-29T10:00:00Z\n---\n{body}"
                )
            measure(f"Indexing {total - first:,} new notes", search, 1)
            with served(world) as tools:

                def recall():
                    tools("recall", query=prose(6))

                recall()
                measure(f"recall through MCP at {total:,} notes", recall, 51, 0.05 if total == 10_000 else None)
                measure("  just after an edit", lambda: ((folder / "0.md").write_text(prose(50)), recall()), 5)
            measure("  `omc memory search`, the whole process", search, 3)


def history():
    with scratch_world() as world:
        world.commit()
        (folder := Path.home() / ".claude/projects/generated").mkdir(parents=True)
        size = requests = 0
        outputs = [prose(DICE.choice((50, 200, 1000))) for _ in range(500)]
        while size < 10**9:
            lines = conversation_lines(requests, str(world.root), outputs)
            size += (folder / f"{requests:08}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
            requests += 100

        def omc(*arguments):
            return quietly(sys.executable, "-m", "omc", *arguments, cwd=world.root).stdout

        measure(f"First index of {size / 1e9:.1f} GB, {requests:,} requests", lambda: omc("usage"), 1)
        assert json.loads(omc("usage", "--json"))["totals"]["requests"] == requests
        report("  its size", f"{sum(file.stat().st_size for file in world.state.glob('indexes/*')) / 1e6:.0f} MB")
        commands = {
            "usage": ["usage"],
            "session search, for a rare word": ["session", "search", WORDS[9000]],
            "session search, for the commonest words": ["session", "search", *WORDS[:3]],
            "session list": ["session", "list"],
        }
        for name, arguments in commands.items():
            measure(f"omc {name}", lambda arguments=arguments: omc(*arguments), 5, 1)


def conversation_lines(first, cwd, outputs):
    """Shaped like Claude Code's: a line for each block, and each tool's output twice."""
    for number in range(first, first + 100):
        when = datetime.fromtimestamp(time.time() - 9e6 + number * 40, UTC).isoformat()
        common = {"timestamp": when, "cwd": cwd, "sessionId": f"{first:08}", "uuid": f"{number:036}"}
        if number % 10 == 0:
            yield common | {"type": "user", "message": {"role": "user", "content": prose(30)}}
        usage = {"input_tokens": 5, "output_tokens": 200, "cache_read_input_tokens": 20_000 + number % 100 * 1500}
        message = {"id": f"msg_{DICE.getrandbits(96):x}", "model": "claude-sonnet-5-6", "usage": usage}
        call = {"type": "tool_use", "name": "Bash", "input": {"command": prose(8)}}
        for block in ({"type": "text", "text": prose(40)}, call):
            yield common | {"type": "assistant", "message": message | {"content": [block]}}
        output = DICE.choice(outputs)
        result = {"content": [{"type": "tool_result", "content": output}]}
        yield common | {"type": "user", "message": result, "toolUseResult": {"stdout": output}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", metavar="FOLDER")
    parser.add_argument("parts", nargs="*", default=["quality", "speed", "history"])
    ARGUMENTS = parser.parse_args()
    run_all(*(globals()[name] for name in ARGUMENTS.parts))
