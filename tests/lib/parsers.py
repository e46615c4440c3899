"""Each parser that omc has of its own, with a sample of its input. The fuzz test and a benchmark share them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import recipe_samples
from support import DATA

from omc import toolchains
from omc.agents.instructions import follow_imports
from omc.agents.rules import decide
from omc.agents.workers.answers import last_json_object
from omc.agents.workers.turn import classify, end_of_wait
from omc.config import jsonc
from omc.config.schema import Config
from omc.config.validate import unknown_keys, validate
from omc.core import front_matter
from omc.core.errors import UsageError
from omc.core.globs import matcher
from omc.core.redact import redact
from omc.core.text import plain
from omc.execution.services.plain_http import Answer, text_and_blankness
from omc.gate.services.comparison import same_fault
from omc.hosts import dialects, keywords
from omc.hosts.prompts import without_notes
from omc.hosts.reset_times import reset_time
from omc.knowledge import dates, documents, words
from omc.knowledge.memory.notes import passages
from omc.plans.plan_file import as_markdown, read_plan
from omc.runs.lookout import scan_brief
from omc.toolchains import commands, inline_tests, mixed_files
from omc.toolchains.lock_changes import summary_of
from omc.toolchains.lock_files import READERS, LockFile, read_lock_file
from omc.toolchains.model import CheckInputs
from omc.toolchains.output.diagnostics import diagnostics
from omc.toolchains.output.excerpt import excerpt
from omc.toolchains.reports import read_report, read_text
from omc.turns.asking import blocked_by
from omc.workflows.team.members import parse_lineup

OUTPUTS = DATA / "runner_output"
CONFIG = """{ // mine
  "maxIterations": 3, /* and */ 'worker': "w", protect: ["a/**",],
  "workers": {"w": {"command": ["a", "b"]}}, "agents": {"executor": {"model": "opus", "permission": {"bash": "ask"}}},
}"""
PLAN = """# Title

## Goal
> Do it

## Task api: The API
Build it.
```sh
## Task no
```
- needs: db
- **files**: `src/**`, b.py
- check: `pytest -k api`

## Step db - The schema
- [ ] one
  more
1. two
"""
JSON_PLAN = (
    '{"tasks": [{"id": "a", "description": "x", "files": ["a/*"]}, {"id": "b", "description": "y", "needs": ["a"]}]}'
)
NOTE = "---\ntitle: Fix #1\ntags: [a, b]\nat: 2030-01-02T03:04:05Z\nl:\n  - &x a\n  - *x\n---\n\n# A\n\naCase 日本語."
SHELL = "cd a && FOO=1 timeout 5 sh -c 'rm -rf \"$x\" | tee $(ls)'; find . -exec git push --force {} \\; <<E\nx\nE\n"
RUST = "/// ```\n/// a\n/// ```\nfn a() {}\n#[cfg(test)]\n#[allow(x)]\nmod t {\n #[test]\n #[ignore]\n fn b() {}\n}\n"


def in_a_file(name, text):
    (file := Path.home() / name).write_bytes(text.encode(errors="replace"))
    return file


def config(text):
    data = jsonc.parse(text, "config")
    list(unknown_keys(Config, data))
    validate(Config, data, "config")


def config_edit(text):
    if isinstance(data := jsonc.parse(text, "config"), dict):
        added = jsonc.with_value(text, ["new", "key"], [1])
        assert repr(json_of(added)) == repr(data | {"new": {"key": [1]}})
        for key in list(data)[:3]:
            assert key not in json_of(jsonc.without(text, [key]))


def json_of(edited):
    try:
        return jsonc.parse(edited, "edited")
    except UsageError as error:
        raise AssertionError(error) from None


def plan(text):
    read = read_plan(in_a_file("plan.md", text))
    if read.plan:
        read.plan.in_order()
        as_markdown(read.goal, read.plan)


def note(text):
    fields, body = documents.split(text)
    for value in fields.values():
        documents.text_field(value), documents.list_field(value), dates.parse_date(value)
    documents.join({"title": "x"}, body, text)
    passages(body)
    words.snippet(body, words.query_terms(words.terms(body)))


def check_command(text):
    commands.within_limit(text)
    toolchains.runner_of(text), toolchains.kind_of(text), toolchains.is_known_runner(text)
    list(commands.files_judged_by(text, "")), list(commands.paths_named(text, "")), commands.hides_its_status(text)


def output(text):
    read_text(text, cut=False), diagnostics(text), excerpt(text)


def rust(text):
    mixed_files.mixed_file("a.rs").put_back(RUST, text)
    finder = inline_tests.InlineTestFinder(None, CheckInputs(words={"doctest"}))
    finder.tests("a.rs", text), finder.tests("a.py", text), finder.gains_a_skip("a.py", RUST, text)


def project_file(text):
    """Its first line is the file's name."""
    name, _, content = text.partition("\n")
    ci = {recipe_samples.CI: recipe_samples.EVERY_FILE[recipe_samples.CI]}
    recipe_samples.chosen(recipe_samples.PYTHON | ci | {name: content})


def web_page(text):
    text_and_blankness(Answer(is_html=True, body=text)), same_fault(text)


def lock_file(text):
    for name in READERS:
        summary_of(LockFile(), read_lock_file(name, text) or LockFile())


def shown(text):
    assert "\x1b" not in plain(redact(text))


PARSERS = {
    "web page": (
        web_page,
        ["<!doctype html><title>A</title><![if a]><p>&amp; at /a-B3x_9aZq.js?t=1:2:3<script>x</script>"],
    ),
    "config": (config, [CONFIG]),
    "config edit": (config_edit, [CONFIG]),
    "plan": (plan, [PLAN, PLAN[PLAN.index("- [ ]") :], JSON_PLAN]),
    "front matter": (lambda text: front_matter.split(text, "role"), [NOTE]),
    "note": (note, [NOTE]),
    "shell": (lambda text: decide({"bash": {"rm *": "deny"}}, "Bash", {"command": text}), [SHELL]),
    "CI and task files": (project_file, [f"{name}\n{text}" for name, text in recipe_samples.EVERY_FILE.items()]),
    "check command": (
        check_command,
        [SHELL, 'X="$(a b)" "$HOME/.local/bin/pytest" -k "a b"', "uv run pytest 'a b' -q"],
    ),
    "danger scan": (lambda text: list(scan_brief(text)), [f"Do not drop the table. Then run `{SHELL}`, and deploy."]),
    "check output": (output, [file.read_text()[-3000:] for file in sorted(OUTPUTS.glob("*.txt"))]),
    "JUnit": (
        lambda text: read_report(in_a_file("a.xml", text)),
        [f.read_text() for f in sorted(OUTPUTS.glob("*.xml"))],
    ),
    "lock file": (
        lock_file,
        [
            '{"packages": {"node_modules/a": {"version": "1", "resolved": "https://example.org/a/-/a-1.tgz"}}}',
            '"a@^1", a@*:\n  version "1"\n  dependencies:\n    b "^2"\n',
            "packages:\n  /a@1(b@2):\n    resolution: {integrity: x}\n",
            '[[package]]\nname = "a"\nversion = "1"\n',
        ],
    ),
    "imports": (lambda text: follow_imports("a/b.md", text, bool), ["@a.md `@b` <!-- @c -->\n```\n@d\n```\n(@e\\ f)"]),
    "Rust tests": (rust, [RUST]),
    "glob": (lambda text: matcher([text[:500]])("src/a/b.py"), ["./src/**/[a-c]*.p?", "!a/\\*"]),
    "team": (lambda text: parse_lineup(text, ["codex"], ["writer"]), ["2:codex, 1:gemini:writer,3"]),
    "prompt": (
        lambda text: (keywords.mode_of(text), keywords.split_flags(text)),
        ["ralph: fix it --check 'a b' --max-iterations=3 --no-diagnostics", "Fix the tests, ulw --check “x”"],
    ),
    "answer": (
        lambda text: (last_json_object(text), blocked_by(text)),
        ['So: ```json\n{"verdict": "approve", "findings": [{"line": 3}]}\n``` **<blocked>why</blocked>**.'],
    ),
    "dcode's answer": (
        lambda text: dialects.translate_input({"last_assistant_message": text, "prompt": text}, "dcode"),
        ["[{'text': 'one', 'type': 'text', 'index': 0}]"],
    ),
    "editor's notes": (without_notes, ["<hook_context>a</hook_context> <ide_selection>b</ide_selection>\nralph: c"]),
    "limit message": (
        lambda text: (classify(text), end_of_wait(text), reset_time(text, datetime.now(UTC))),
        ["429: limit reached, resets Jan 2, 9:30am (Europe/Berlin). Please try again in 1h 2m 3.5s"],
    ),
    "redaction": (
        shown,
        [
            json.dumps("https://u:p@h sk-ant-" + "a1" * 9)
            + "\x1b[1m\x1b]0;t\x07 eyJa.eyJb.c -----BEGIN PRIVATE KEY-----\n"
        ],
    ),
}
