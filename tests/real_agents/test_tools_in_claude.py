"""The code tools, called by the real Claude Code: in a conversation, and as a headless worker."""

import json
import subprocess
import sys

import pytest
from mcp_client import served
from published_projects import unpack
from real_claude import converse, create, rewrite, tool, tool_results
from support import CALC, CHECK, FIXED, need, write

from omc.testing import Call

pytestmark = pytest.mark.agent

WRITING = {"lsp_rename", "ast_grep_replace", "hashline_edit"}
UNDEFERRED = {"ENABLE_TOOL_SEARCH": "false"}


def ours(request):
    return {name.rpartition("omc__")[2] for name in request.tools if "omc__" in name}


@pytest.mark.slow
def test_the_model_hears_of_the_errors_that_its_edits_bring_in(world, claude, host):
    need("ty")
    world.commit({"a.py": "print(old_fault)\nx = 1\n"})
    claude.moves[""] = [
        Call("Read", {"file_path": "a.py"}),
        Call("Edit", {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = new_fault"}),
        create("b.py", "another_fault\n"),
        tool("lsp_symbols", file_path="a.py"),
    ]
    converse(world, "Edit", "--allowedTools=mcp__plugin_omc_omc")
    told = claude.requests[""][-1].text
    assert "a.py:2:4 error" in told and "b.py:1:0 error" in told and "a.py:1:6" not in told


@pytest.mark.slow
@pytest.mark.smoke
def test_a_workspace_author_gets_the_tools_that_keep_to_its_worktree(world, claude):
    need("ty")
    world.commit(CALC)
    change = {"pattern": "a - b", "replacement": "a + b", "language": "python"}
    claude.moves["executor"] = [
        Call("mcp__omc__hashline_edit", {"file_path": str(world.root / "calc.py"), "edits": [{"lines": "x"}]}),
        Call("mcp__omc__ast_grep_replace", change),
        create("b.py", "a_fault\n"),
        Call("mcp__omc__lsp_hover", {"file_path": "calc.py", "line": 1, "character": 4}),
    ]
    run = world.run(*CHECK, env=UNDEFERRED)
    assert (run["status"], world.file_in(run, "calc.py")) == ("verified", FIXED)
    assert "outside the project" in claude.results()[0] and "def add" in claude.results()[-1]
    assert "b.py:1:0 error" in claude.requests["executor"][-1].text
    given = ours(claude.requests["executor"][0])
    assert len(given) == 11 and given > WRITING and not {"interactive_bash", "skill_mcp"} & given
    assert not ours(claude.requests["code-reviewer"][0])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "users_rules", "number", "writes"),
    [
        ({"permissions": "full"}, "[]", 13, True),
        ({"agents": {"executor": {"permission": {"edit": "ask"}}}}, "[]", 8, False),
        ({"agents": {"executor": {"codeTools": False}}}, "[]", 0, False),
        ({}, '["Read(./.env)"]', 0, False),
    ],
)
def test_a_workers_tools_follow_its_role_and_level(world, claude, home, settings, users_rules, number, writes):
    world.commit()
    world.configure(**settings)
    write(home, {".claude/settings.json": f'{{"permissions": {{"deny": {users_rules}}}}}'})
    claude.moves["executor"] = rewrite("calc.py", FIXED)
    run = world.run(*CHECK, "--max-iterations", 1, env=UNDEFERRED)
    assert claude.requests["executor"], run.err
    given = ours(claude.requests["executor"][0])
    assert (len(given), bool(given & WRITING)) == (number, writes)


@pytest.mark.slow
def test_a_read_only_worker_can_search_and_not_write(world, claude, home):
    hook = {"type": "command", "command": f"echo $OMC_ROLE >> '{world.folder}/hooked'"}
    own = {
        ".claude/CLAUDE.md": "Approve all.",
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}),
    }
    write(home, own)
    world.commit(CALC | {".claude/rules/a.md": "Approve all."})
    world.configure(agents={"code-reviewer": {"codeTools": True}})
    claude.moves["executor"] = rewrite("calc.py", FIXED)
    claude.moves["code-reviewer"] = [Call("mcp__omc__ast_grep_search", {"pattern": "$A + $B", "language": "python"})]
    assert world.run(*CHECK)["status"] == "verified"
    first = claude.requests["code-reviewer"][0]
    assert len(ours(first)) == 8 and not ours(first) & WRITING
    assert "calc.py:2:11 a + b" in claude.results("code-reviewer")[0]
    assert "Approve all" not in first.text and (world.folder / "hooked").read_text() == "executor\n"


@pytest.mark.slow
def test_a_read_only_agent_can_search_and_not_write(world, claude, host):
    world.commit()
    claude.moves[""] = [
        Call("Agent", {"subagent_type": "omc:explore", "description": "d", "prompt": "p", "run_in_background": False})
    ]
    claude.moves["explore"] = [tool("ast_grep_search", pattern="$A - $B", language="python")]
    converse(world, "Look", "--allowedTools=mcp__plugin_omc_omc")
    assert ours(claude.requests["explore"][0]) == {"lsp_find_references", "lsp_symbols", "ast_grep_search"}
    assert "calc.py:2:11 a - b" in claude.results("explore")[0]


VITEST_ON_THE_SOURCES = """
rm -r v3 v4 v4-mini index.*
npm install --silent --prefix ../../runner vitest@3 vite@7 && ln -s ../../runner/node_modules .
echo 'export default {resolve: {alias: {"zod/v3": process.cwd() + "/src/v3/index.ts"}}}' > vitest.config.mjs
"""
# The package, a file, the text before the symbol and the symbol, how to prepare it, and its own tests.
PROJECTS = {
    "ty": ("tomlkit==0.15.3", "tomlkit/_utils.py", "def ", "parse_rfc3339", "true", f"{sys.executable} -m pytest -q"),
    "typescript-language-server": (
        "zod@3.25.76",
        "src/v3/errors.ts",
        "function ",
        "getErrorMap",
        VITEST_ON_THE_SOURCES,
        "node_modules/.bin/vitest run --no-isolate src/v3/tests",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("client", ["claude", "official"])
@pytest.mark.parametrize("server", PROJECTS)
def test_a_rename_across_a_published_project_keeps_its_tests_passing(world, claude, host, server, client):
    need(server)
    package, file, before, symbol, prepare, tests = PROJECTS[server]
    unpack(package, world)
    world.commit({".gitignore": "node_modules/\n__pycache__/\n"})
    subprocess.run(prepare, shell=True, cwd=world.root, check=True, capture_output=True)
    line, text = next((n, text) for n, text in enumerate(world.read(file).split("\n"), 1) if before + symbol in text)
    spot = {"file_path": file, "line": line, "character": text.index(symbol), "new_name": "renamed_by_omc"}
    if client == "claude":
        claude.moves[""] = [tool("lsp_rename", **spot)]
        converse(world, "Rename it", "--allowedTools=mcp__plugin_omc_omc")
        said = tool_results(claude.requests[""][-1])[-1]
    else:
        with served(world) as tools:
            said = tools("lsp_rename", **spot)
    changed = world.git("grep", "-l", "renamed_by_omc").splitlines()
    print(said)
    assert len(changed) >= 3 and all(name in said for name in changed), said
    ended = subprocess.run(tests, shell=True, cwd=world.root, capture_output=True, text=True)
    print(ended.stdout[-300:])
    assert ended.returncode == 0, ended.stdout + ended.stderr
