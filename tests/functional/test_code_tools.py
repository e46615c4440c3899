"""Anchored edits, AST search and terminals, through the official MCP client."""

import json
import os
import re
import signal
import sys

import psutil
import pytest
from mcp_client import served
from support import is_alive, need, pid_in, wait_for, write

from omc.agents.rules import decide
from omc.project.place import locate
from omc.tools import sources
from omc.tools.scope import Scope

WRITING = {"lsp_rename", "ast_grep_replace", "hashline_edit", "interactive_bash", "skill_mcp"}


def anchors(tools, name):
    return [None, *re.findall(r"^\d+#\w+", tools("hashline_read", file_path=name), re.M)]


def test_anchored_edits(world):
    world.commit({"a.txt": "one\ntwo\nthree\nfour\nfive\n"})
    with served(world) as tools:
        at = anchors(tools, "a.txt")
        edits = [
            {"pos": at[4], "end": at[5], "lines": ["4 and 5"]},
            {"op": "prepend", "pos": at[1], "lines": "zero\nhalf"},
            {"pos": at[2], "lines": []},
            {"op": "append", "lines": ["end"]},
        ]
        shown = tools("hashline_edit", file_path="a.txt", edits=edits)
        assert world.read("a.txt") == "zero\nhalf\none\nthree\n4 and 5\nend\n"
        assert f"{anchors(tools, 'a.txt')[5]}|4 and 5" in shown

        def refused(*edits):
            before = world.read("a.txt")
            error = tools.error("hashline_edit", file_path="a.txt", edits=edits)
            assert world.read("a.txt") == before
            return error

        assert re.search(r"has changed.*\n3#\w{4}\|one", refused({"pos": at[3], "lines": "x"}), re.S)
        at = anchors(tools, "a.txt")
        assert "overlap" in refused({"pos": at[1], "end": at[3], "lines": "x"}, {"pos": at[2], "lines": "y"})
        assert "not an anchor" in refused({"pos": "3", "lines": "x"})
        assert "without their anchors" in refused({"pos": at[1], "lines": f"{at[1]}|nil"})
        assert "change nothing" in refused({"pos": at[1], "lines": "zero"})
        world.write({"a.txt": world.read("a.txt").replace("one", "the user's")})
        assert "the user's" in refused({"pos": at[1], "end": at[5], "lines": "x"})
        tools("hashline_edit", file_path="a.txt", edits=[{"pos": at[1], "end": at[5], "lines": "x"}])

        world.write({"a.txt": "a\n}\n}\nb\n"})
        at = anchors(tools, "a.txt")
        world.write({"a.txt": "new\na\n}\n}\nb\n"})
        assert "has changed" in refused({"pos": at[3], "lines": "x"})

        for before, after in [
            (b"\xef\xbb\xbfa\r\nb", b"\xef\xbb\xbfx\r\ny\r\nb"),
            (b"a\ncaf\xe9\r\n\x0c\n", b"x\ny\ncaf\xe9\r\n\x0c\n"),
            (b"a", b"x\ny"),
        ]:
            world.write({"a.txt": before})
            (world.root / "a.txt").chmod(0o750)
            tools("hashline_edit", file_path="a.txt", edits=[{"pos": anchors(tools, "a.txt")[1], "lines": "x\ny"}])
            assert (world.root / "a.txt").read_bytes() == after
            assert (world.root / "a.txt").stat().st_mode & 0o777 == 0o750

        world.write({"long.txt": f"{'x' * 100}\n" * 3000, "wide.txt": "hi".encode("utf-16")})
        assert tools("hashline_read", file_path="long.txt", limit=2).endswith("2,998 more lines; go on with offset=3]")
        assert re.search(r"\[cut: read on with offset=\d+\]$", tools("hashline_read", file_path="long.txt"))
        assert "UTF-16" in tools.error("hashline_read", file_path="wide.txt")


def test_ast_search_and_replace(world):
    code = '\ufeffconst s = "😀"; console.log(s,\r\n  2) // console.log(no)\r\nconsole.log(console.log(3))\r\n'
    world.commit({"src/a.ts": code, "b.ts": "console.log(1)\n", "src/c.js": "f(1)\n" * 300, ".gitignore": "out/\n"})
    world.write({"src/out/a.ts": "console.log(1)\n"})
    search = {"pattern": "console.log($$$ARGS)", "language": "typescript"}
    change = search | {"replacement": "log.debug($$$ARGS)", "file_path": "src/**/*.ts"}
    with served(world) as tools:
        found = tools("ast_grep_search", **search).splitlines()
        assert [row.split()[0] for row in found] == ["b.ts:1:0", "src/a.ts:1:15", "src/a.ts:3:0", "src/a.ts:3:12"]
        assert tools("ast_grep_search", pattern="f($A)", language="js").endswith("[cut: 100 more]")
        assert "cobol" in tools.error("ast_grep_search", pattern="f", language="cobol")
        assert tools("ast_grep_search", pattern="nothing()", language="js") == "No match."
        before = world.users_view()
        assert "Would make 2 changes in 1 file" in tools("ast_grep_replace", **change, dry_run=True)
        assert "No match" in tools.error("ast_grep_replace", **change | {"pattern": "nothing($$$ARGS)"})
        for wrong in ("log($ARGS)", "log($$$ARG)", "log('$HOME', $$$ARGS)"):
            assert "the pattern does not set" in tools.error("ast_grep_replace", **change | {"replacement": wrong})
        assert world.users_view() == before
        world.configure(disabledHooks=["diagnostics"])
        assert "inside other matches: 1" in tools("ast_grep_replace", **change)
        expected = code.replace("; console.log", "; log.debug").replace("\nconsole.log", "\nlog.debug")
        assert (world.root / "src/a.ts").read_bytes() == expected.encode()
        assert world.git("status", "--porcelain") == "M src/a.ts"


def test_tools_stay_inside_the_project_and_say_what_they_do(world):
    world.commit({".claude/settings.json": "{}\n"})
    write(world.folder, {"outside.py": "print(1)\n"})
    (world.root / "link.py").symlink_to("../outside.py")
    search, append = {"pattern": "print($A)", "language": "python"}, [{"op": "append", "lines": "x"}]
    calls = {
        "hashline_read": {},
        "hashline_edit": {"edits": append},
        "ast_grep_search": search,
        "ast_grep_replace": search | {"replacement": "x"},
        "lsp_diagnostics": {},
        "lsp_rename": {"line": 1, "character": 0, "new_name": "x"},
    }
    with served(world) as tools:
        for name, arguments in calls.items():
            for path in ("../outside.py", "link.py", str(world.folder / "outside.py")):
                assert "outside the project" in tools.error(name, file_path=path, **arguments)
        assert tools("ast_grep_search", **search) == "No match."
        for path in (".git/config", ".claude/settings.json"):
            assert "do not change" in tools.error("hashline_edit", file_path=path, edits=append)
        listed = tools.listed()
    ours = {name for name in listed if name.startswith(("lsp_", "ast_", "hashline_"))} | WRITING
    assert {name for name in ours if not listed[name].annotations.read_only_hint} == WRITING
    assert {name for name in ours if listed[name].annotations.destructive_hint} == WRITING
    assert listed["task"].annotations.destructive_hint, "it applies its change to the user's files"
    with served(world, {"OMC_LEVEL": "read-only"}) as tools:
        assert ours - set(tools.listed()) == WRITING
        assert "no tool named" in tools.error("hashline_edit", file_path="a", edits=append)


@pytest.mark.parametrize(
    ("rules", "refused"),
    [({"edit": "deny"}, {"hashline_edit"}), ({"bash": {"*": "allow", "rm": "deny"}}, {"interactive_bash"})],
)
def test_a_roles_rules_hold_for_these_tools_too(rules, refused):
    tools = ("hashline_read", "hashline_edit", "interactive_bash")
    assert {name for name in tools if decide(rules, f"mcp__plugin_omc_omc__{name}", {}) == "deny"} == refused


def test_an_edit_that_fails_half_way_is_taken_back(world):
    world.commit({"a": "1", "b": "1"})
    scope = Scope(locate(world.root), world.root)
    changes = [(old, old.spliced([(0, 1, "2")])) for old in (sources.read(scope, name) for name in "ab")]
    world.write({"b": "the user's"})
    before = world.users_view()
    with pytest.raises(Exception, match="b changed meanwhile"):
        sources.apply(scope, changes)
    assert world.users_view() == before


@pytest.mark.parametrize("ending", [pytest.param("closed", marks=pytest.mark.slow), "killed"])
def test_a_terminal_drives_a_repl_and_everything_ends_with_the_server(world, ending):
    need("tmux", "ty")
    world.commit()
    with served(world) as tools:

        def tmux(command):
            return tools("interactive_bash", tmux_command=command)

        assert "no session" in tools.error("interactive_bash", tmux_command="capture-pane -p")
        assert "tmux's own options" in tools.error("interactive_bash", tmux_command="-L other list-sessions")
        tmux(f"new-session -d -s repl '{sys.executable} -S -q'")
        tmux("send-keys -t repl 'import os; 6 * 7, os.path.basename(os.getcwd())' Enter")
        wait_for(lambda: "(42, 'my project')" in tmux("capture-pane -p -t repl"))
        tmux("send-keys -t repl 'print(6 * 8);' Enter; send-keys -t repl 'print(6 * 9)\\;' \\; send-keys -t repl Enter")
        wait_for(lambda: "print(6 * 8);\n48\n>>> print(6 * 9);\n54" in tmux("capture-pane -p -t repl"))
        tmux("""new-session -d 'nohup sh -c "echo \\$\\$ > pid; exec sleep 300"'""")
        socket = tmux("display-message -p '#{socket_path}'")
        tools("lsp_symbols", file_path="calc.py")
        (server,) = (child for child in psutil.Process().children() if "mcp" in child.cmdline())
        started = [pid_in(world.root / "pid"), int(tmux("display-message -p '#{pid}'"))]
        started += [child.pid for child in server.children()]
        assert len(started) == 3 and all(map(is_alive, started))
        if ending == "killed":
            os.kill(server.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, started)) and not os.path.exists(os.path.dirname(socket)))


def test_the_tools_keep_claude_codes_rules_for_files(world):
    rules = {"deny": ["Read(./private/**)", "Read(*.pem)", "Read(!open.pem)"], "ask": ["Edit(/locked.py)"]}
    local = {"deny": [f"Read(/{world.root}/mine/**)"]}
    hidden = ["private/a.py", "deep/key.pem", "mine/a.py"]
    world.commit(dict.fromkeys([*hidden, "open.pem", "locked.py"], "print(1)\n"))
    world.write({".claude/settings.json": json.dumps({"permissions": rules})})
    world.write({".claude/settings.local.json": json.dumps({"permissions": local})})
    (world.root / "link").symlink_to("private/a.py")
    with served(world) as tools:
        for name in (*hidden, "link"):
            assert "A rule in Claude Code's settings" in tools.error("hashline_read", file_path=name)
        assert "print(1)" in tools("hashline_read", file_path="open.pem")
        assert tools("ast_grep_search", pattern="print($A)", language="python") == "locked.py:1:0 print(1)"
        edits = [{"op": "append", "lines": ["print(2)"]}]
        assert "do not change" in tools.error("hashline_edit", file_path="locked.py", edits=edits)
    assert world.read("locked.py") == "print(1)\n"
