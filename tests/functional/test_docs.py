"""The manual's examples, taken from its pages."""

import json
import os
import re
import subprocess
import sys

import click
import pytest
from agent_programs import role_of
from support import CALC, EXCUSE, FIXED, REPOSITORY, need

from omc.cli import omc
from omc.config import jsonc
from omc.config.schema import Config
from omc.config.validate import unknown_keys, validate
from omc.engine.result import Proof
from omc.gate.review import Review
from omc.mcp.code import LineEdit
from omc.plans.plan import Plan
from omc.testing import Call, Say, ScriptedModel

PAGES = {
    str(page.relative_to(REPOSITORY)): page.read_text()
    for page in (REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"))
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
# These update omc, serve until stopped, or need a terminal or a service, so they are only parsed.
NOT_RUN = re.compile(
    r"omc (update|web|pr|cc|auth|menubar|fleet|notify test|config-stop-callback|session show)|--fleet|--tmux"
)
CALLS_OMC = re.compile(r"(git log .*\| )?omc ")


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(PAGES[page]) if language in languages]


def pages_with(*languages):
    return sorted(page for page in PAGES if blocks(page, *languages))


def commands_in(text):
    in_blocks = "".join(code for _, code in BLOCK.findall(text))
    return [*re.findall(r"`omc ([^`\n]+)`", text), *re.findall(r"^omc (.+)", in_blocks, re.M)]


def faults_in(words, command=omc):
    """Words in capitals or quotes stand for the user's own."""
    if isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z|\\-]*", words[0]):
        context, names = click.Context(command), words[0].replace("\\", "").split("|")
        if set(names) <= set(command.list_commands(context)):
            return [fault for name in names for fault in faults_in(words[1:], command.get_command(context, name))]
        if command is omc or type(command) is click.Group:
            return [words[0]]
    family = [command, *getattr(command, "commands", {}).values()]
    known = {name for each in family for option in each.params for name in (*option.opts, *option.secondary_opts)}
    given = re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words))
    passes_on = command.context_settings.get("ignore_unknown_options")
    return [] if passes_on else [flag for flag in given if flag not in {*known, "--help", "--version"}]


def test_every_command_and_flag_in_the_docs_and_skills_exists():
    skills = {file.name: file.read_text() for file in (REPOSITORY / "src/omc").rglob("*.md")}
    spelled = [
        (page, re.sub(r"""'[^']*'|"[^"]*"| #.*""", " TEXT ", line))
        for page, text in (PAGES | skills).items()
        if page != "docs/peers.md"  # which has the other tools' spellings too
        for line in commands_in(text)
        if line != "continue"  # which is typed into a host
    ]
    assert len(spelled) > 100
    assert [(page, line, faults) for page, line in spelled if (faults := faults_in(line.split()))] == []


def test_every_link_leads_somewhere():
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", BLOCK.sub("", file.read_text()), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (REPOSITORY / page).parent / path if path else REPOSITORY / page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, path, anchor)
    assert {page for page in PAGES if f"]({page})" not in PAGES["README.md"]} == {"README.md"}


@pytest.mark.parametrize("page", pages_with("json", "jsonc"))
def test_settings_plans_and_answers_are_valid(page):
    for data in (jsonc.parse(text, page) for text in blocks(page, "json", "jsonc")):
        if "edits" in data:
            assert [LineEdit.model_validate(edit) for edit in data["edits"]]
        elif "mutants" in data:
            assert Proof.model_validate(data).model_dump(mode="json") == data
        elif "gateways" not in data:  # OpenClaw's file, which test_openclaw.py reads
            shape = Plan if "tasks" in data else Review if "verdict" in data else Config
            validate(shape, data, page)
            assert shape is not Config or list(unknown_keys(Config, data)) == []


@pytest.fixture
def project(world):
    need("make")
    plan = "## Task one\nDo it.\n"
    files = {"Makefile": "test:\n\tsh check.sh\n", "bench.py": "print(9 - len(open('done').read()))", "done": ""}
    world.commit(CALC | files | {"calc.py": FIXED, "task.md": plan, "plan.md": plan, "roadmap.md": "- One\n- Two\n"})
    planned = {"say": {"tasks": [{"id": "one", "description": "Do it."}]}}
    agent = world.script({"run": "echo >> done"}, planner=[planned], reviewer=[EXCUSE])
    workers = {name: {"command": agent.command} for name in ("scripted", "claude", "codex", "gemini")}
    world.configure(workers=workers, checks=["make test"], maxIterations=2)
    return world


@pytest.mark.slow
@pytest.mark.smoke
@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell_examples_run(project, page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if CALLS_OMC.match(line) and not NOT_RUN.search(line)):
        ended = subprocess.run(line, shell=True, cwd=project.root, capture_output=True, text=True, input="")
        assert ended.returncode == 0, f"{line}\n{ended.stdout}\n{ended.stderr}"


@pytest.mark.slow
@pytest.mark.smoke
@pytest.mark.parametrize("page", [page for page in pages_with("python") if "development" not in str(page)])
def test_python_examples_run(project, page):
    project.commit({"test_it.py": "def test_it():\n    assert open('done').read() is not None\n"})
    moves = [Call("write_file", {"file_path": "/health.py", "content": "OK = 200\n"})]

    def script(request):
        return moves.pop() if moves and role_of(request) == "orchestrator" else Say(json.dumps(EXCUSE["say"]))

    with ScriptedModel(script) as model:
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
        for code in blocks(page, "python"):
            ended = subprocess.run([sys.executable, "-c", code], cwd=project.root, capture_output=True, text=True)
            assert ended.returncode == 0, ended.stderr
    assert project.omc("show", "--json")["status"] == "reviewed"
