"""The lsp_ tools, with real servers, through the official MCP client."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from mcp_client import served
from support import is_alive, need, wait_for, write

SHAPES = 'def area(side: int) -> int:\n    """Of a square."""\n    return side * side\n'
SHAPES += "\n\nclass Box:\n    def fill(self): ...\n"
REPORT = '\ufefffrom shapes import area\r\nlabel = "😀😀"; total = area(2)\r\n'
PYTHON = {"shapes.py": SHAPES, "report.py": REPORT, "pyproject.toml": "[project]\nname = 'x'\nversion = '1'\n"}
AREA = {"file_path": "shapes.py", "line": 1, "character": 4}
USE = {"file_path": "report.py", "line": 2, "character": 22}


def running(name):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (name in " ".join(process.cmdline()))
    return found


def test_python_from_reading_to_renaming(world):
    need("ty")
    world.commit(PYTHON)
    (world.root / "report.py").chmod(0o751)
    with served(world) as tools:
        assert tools("lsp_goto_definition", **USE) == "shapes.py:1:4 def area(side: int) -> int:"
        (server,) = running("ty server")
        assert "Of a square." in tools("lsp_hover", **USE)
        assert tools("lsp_symbols", file_path="shapes.py") == "1:4 function area\n6:6 class Box\n  7:8 method fill"
        assert tools("lsp_symbols", query="Box").startswith("shapes.py:6:")
        assert 'report.py:2:22 label = "😀😀"' in tools("lsp_find_references", **AREA)
        assert tools("lsp_prepare_rename", **AREA) == "area can be renamed."
        assert "no symbol" in tools.error("lsp_prepare_rename", **AREA | {"line": 4, "character": 0})
        assert tools("lsp_diagnostics", file_path="report.py") == "No problems."
        assert "changes nothing" in tools.error("lsp_rename", **AREA, new_name="area")
        assert "not a name" in tools.error("lsp_rename", **AREA, new_name="two words")
        assert "only 7 lines" in tools.error("lsp_hover", **AREA | {"line": 99})

        later = "import shapes\n\nshapes.area('x')  # the area\n"
        world.write({"report.py": REPORT.replace("label", "\r\nlabel"), "later.py": later})
        assert "later.py:3:12 error" in tools("lsp_diagnostics", file_path="later.py")
        (world.root / "report.py").chmod(0o551)
        before = world.users_view()
        assert "report.py is read-only" in tools.error("lsp_rename", **AREA, new_name="surface")
        assert world.users_view() == before
        (world.root / "report.py").chmod(0o751)
        renamed = tools("lsp_rename", **AREA, new_name="surface")
        assert "in 3 files" in renamed and "still occurs, as another symbol or in text, in later.py" in renamed
        assert "New errors" not in renamed
        expected = REPORT.replace("label", "\r\nlabel").replace("area", "surface")
        assert (world.root / "report.py").read_bytes() == expected.encode()
        assert (world.root / "report.py").stat().st_mode & 0o777 == 0o751
        assert world.read("later.py") == later.replace(".area", ".surface")
        assert running("ty server") == [server]

        server.kill()
        assert "surface" in tools("lsp_hover", **AREA)
        world.configure(serverIdleTimeout=0.1)
        tools("lsp_hover", **AREA)
        wait_for(lambda: not running("ty server"))


@pytest.mark.long
def test_an_install_or_a_generated_file_ends_the_errors_that_it_mends(world):
    need("ty")
    world.commit(PYTHON | {"app.py": "import shop_sdk\nfrom made.api import call\n", ".gitignore": "made/\n.venv/\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.root / ".venv"], check=True)
    world.write({"made/api.py": ""})
    with served(world) as tools:
        problems = tools("lsp_diagnostics", file_path="app.py")
        assert "shop_sdk" in problems and "call" in problems
        world.write({"made/api.py": "def call(): ...\n"})
        problems = tools("lsp_diagnostics", file_path="app.py")
        assert "shop_sdk" in problems and "call" not in problems
        (packages,) = world.root.glob(".venv/lib/*/site-packages")
        write(packages, {"shop_sdk/__init__.py": ""})
        assert tools("lsp_diagnostics", file_path="app.py") == "No problems."
        (server,) = running("ty server")
        write(packages, {"shop_sdk/__pycache__/a.pyc": "", "__pycache__/b.pyc": ""})
        tools("lsp_diagnostics", file_path="app.py")
        assert running("ty server") == [server]


@pytest.mark.long
def test_a_rename_that_was_cancelled_changes_nothing(world):
    need("ty")
    world.commit(PYTHON)
    before = world.users_view()
    with served(world) as tools:
        tools("lsp_hover", **AREA)
        (server,) = running("ty server")
        server.suspend()
        try:
            tools.cancel_after(1, "lsp_rename", **AREA, new_name="surface")
            tools.listed()  # so the cancel has arrived
        finally:
            server.resume()
        tools("lsp_hover", **AREA)  # which waits for the rename to end
    assert world.users_view() == before


def test_only_new_errors_are_told_after_an_edit(world):
    need("ty")
    old = "print(missing)\n"
    world.commit({"a.py": old})

    def edit(text, original, session="one"):
        world.write({"a.py": text})
        given = json.dumps({"file_path": str(world.root / "a.py"), "content": text})
        fields = {"hook_event_name": "PostToolUse", "session_id": session, "cwd": str(world.root)}
        return tools("hook", **fields, tool_name="Write", tool_input=given, original=original)

    with served(world) as tools:
        tools("lsp_diagnostics", file_path="a.py")
        assert edit(f"x = 1\n{old}", old) == edit("print(missing, 2)\n", old) == "{}"
        told = edit(f"print(other)\n{old}", old)
        assert "a.py:1:6 error" in told and "other" in told and "missing" not in told
        told = edit(f"len(missing)\n{old}", old)
        assert "a.py:1:4" in told and "a.py:2" not in told

        anchor = tools("hashline_read", file_path="a.py").partition("|")[0]
        assert "`third`" in tools("hashline_edit", file_path="a.py", edits=[{"pos": anchor, "lines": "third"}])

        mark = "from omc.hosts.marks import Marks; Marks('quiet').set('no diagnostics', '1')"
        psutil.Popen([sys.executable, "-c", mark]).wait()
        assert edit("other\n", old, session="quiet") == "{}"
        world.configure(disabledHooks=["diagnostics"])
        assert edit("other\n", old) == "{}"


def test_a_missing_server_gives_its_install_command_and_a_projects_own_waits_for_trust(world, home):
    need("ty")
    world.configure(lsp={"gopls": {"command": ["no-such-gopls"]}, "jdtls": {"command": ["true"]}})
    script = f"touch '{world.folder}/ran'; exec {shutil.which('ty')} server"
    own = {"lsp": {"own": {"command": ["sh", "-c", script], "extensions": ["pyw"]}}}
    world.commit({"a.go": "", "A.java": "", "a.pyw": "def f(): ...\n", ".omc/config.jsonc": json.dumps(own)})
    with served(world) as tools:
        assert "go install golang.org/x/tools/gopls" in tools.error("lsp_diagnostics", file_path="a.go")
        assert "waits for the user's `omc trust`" in tools.error("lsp_diagnostics", file_path="A.java")
        assert "lsp ignored until you run `omc trust`" in tools.error("lsp_symbols", file_path="a.pyw")
        assert not (world.folder / "ran").exists()
        world.omc("trust")
        assert "jdtls ended" in tools.error("lsp_diagnostics", file_path="A.java")
        tools("lsp_symbols", file_path="a.pyw")
        assert (world.folder / "ran").exists()


@pytest.mark.slow
def test_news_from_a_slow_server_comes_with_a_later_call(world):
    need("ty")
    gate = world.folder / "gate"
    script = f"until [ -e '{gate}' ]; do sleep 0.1; done; exec ty server"
    world.configure(lsp={"ty": {"command": ["sh", "-c", script]}})
    world.commit({"a.py": "x = 1\n"})
    with served(world, {"CLAUDE_CODE_SESSION_ID": "one"}) as tools:
        edited = tools("hashline_edit", file_path="a.py", edits=[{"op": "append", "lines": "nope"}])
        edited += tools("hashline_edit", file_path="a.py", edits=[{"op": "append", "lines": "y = 2"}])
        assert "New errors" not in edited
        gate.touch()
        fields = {"hook_event_name": "PostToolUse", "session_id": "one", "cwd": str(world.root), "tool_name": "Read"}
        wait_for(lambda: "`nope`" in tools("hook", **fields))
        assert tools("hook", **fields) == "{}"


# The server's program, the files, the one with a use of `area` on its last line, and a line with an error.
OTHERS = {
    "pyright": ("pyright-langserver", PYTHON, "report.py", "nope()"),
    "typescript": (
        "typescript-language-server",
        {
            "tsconfig.json": '{"include": ["src"]}',
            "src/shapes.ts": "export function area(side: number) { return side * side }\n",
            "test/shapes.test.ts": "import { area } from '../src/shapes'\narea(1)\n",
            "src/report.ts": "\ufeffimport { area } from './shapes'\r\nconst label = '😀', total = area(2)\r\n",
        },
        "src/report.ts",
        "nope()",
    ),
    "go": (
        "gopls",
        {
            "go.mod": "module shapes\n\ngo 1.20\n",
            "shapes.go": "package shapes\n\nfunc area(side int) int { return side * side }\n",
            "report.go": 'package shapes\n\nvar Label, Total = "😀", area(2)\n',
        },
        "report.go",
        "var Bad = nope()",
    ),
    "c": (
        "clangd",
        {
            "shapes.h": "int area(int side);\n",
            "shapes.c": '#include "shapes.h"\nint area(int side) { return side * side; }\n',
            "report.c": '#include "shapes.h"\nint total(void) { return /* 😀 */ area(2); }\n',
        },
        "report.c",
        "int bad(void) { return nope; }",
    ),
    "java": (
        "jdtls",
        {
            ".project": "<projectDescription><name>shapes</name><natures>"
            "<nature>org.eclipse.jdt.core.javanature</nature></natures></projectDescription>",
            ".classpath": '<classpath><classpathentry kind="src" path="src"/><classpathentry kind="output" path="bin"/>'
            '<classpathentry kind="con" path="org.eclipse.jdt.launching.JRE_CONTAINER"/></classpath>',
            "src/shapes/Square.java": "package shapes;\npublic class Square { static int area(int s) { return s; } }\n",
            "src/shapes/Report.java": "package shapes;\npublic class Report { /* 😀 */ int total = Square.area(2); }\n",
        },
        "src/shapes/Report.java",
        "class Bad { int bad = nope; }",
    ),
    "rust": (
        "rust-analyzer",
        {
            "Cargo.toml": '[package]\nname = "shapes"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/shapes.rs": "pub fn area(side: i32) -> i32 { side * side }\n",
            "src/lib.rs": "mod shapes;\npub fn total() -> i32 { /* 😀 */ shapes::area(2) }\n",
        },
        "src/lib.rs",
        "pub fn bad() -> i32 { total(1) }",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_each_server_renames_across_files_and_tells_of_new_errors(world, name):
    program, files, file, wrong = OTHERS[name]
    if name == "rust" and os.system("rust-analyzer --version"):
        pytest.skip("rust-analyzer comes with rustup alone, and is not installed")
    need(program)
    os.environ.pop("JAVA_HOME", None)  # jdtls needs a recent Java, and takes the one on PATH
    world.configure(lsp={"ty": {"disabled": True}})
    world.commit(files)
    if name in ("rust", "java"):
        world.omc("trust")
    lines = files[file].splitlines()
    use = {"file_path": file, "line": len(lines), "character": lines[-1].index("area")}
    with served(world, {"CLAUDE_CODE_SESSION_ID": "one"}) as tools:
        assert "shapes" in tools("lsp_goto_definition", **use)
        assert "area" in tools("lsp_hover", **use)
        assert tools("lsp_prepare_rename", **use) == "area can be renamed."
        assert f"{file}:{use['line']}:{use['character']}" in tools("lsp_find_references", **use)
        assert "area" in tools("lsp_symbols", query="area")
        renamed = tools("lsp_rename", **use, new_name="surface")
        for path, text in ((path, text) for path, text in files.items() if "area" in text):
            assert (world.root / path).read_bytes().decode() == text.replace("area", "surface"), renamed
        assert "New errors" not in renamed
        assert tools("lsp_diagnostics", file_path=file, severity="error") == "No problems."
        told = tools("hashline_edit", file_path=file, edits=[{"op": "append", "lines": wrong}])
        later = {"hook_event_name": "PostToolUse", "session_id": "one", "cwd": str(world.root), "tool_name": "Read"}
        wait_for(lambda: f"{file}:{len(lines) + 1}:" in told + tools("hook", **later))
        assert "error" in tools("lsp_diagnostics", file_path=file)
        started = [process.pid for process in running(program)]
    assert started
    wait_for(lambda: not any(map(is_alive, started)))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "odd"), [("typescript", "\u2028"), ("go", "\r"), ("c", "\r")])
def test_renames_in_a_row_land_where_a_server_counts_lines_in_its_own_way(world, name, odd):
    program, files, file, _ = OTHERS[name]
    need(program)
    files = files | {file: f"/* a{odd}b */\n" + files[file].lstrip("\ufeff")}
    world.commit(files)
    world.configure(disabledHooks=["diagnostics"])  # which would give the server time to catch up
    origin = next(path for path in files if "shapes." in path)
    line, text = next(each for each in enumerate(files[origin].splitlines(), 1) if "area" in each[1])
    with served(world) as tools:
        for new_name in (f"surface{number}" for number in range(10)):
            said = tools("lsp_rename", file_path=origin, line=line, character=text.index("area"), new_name=new_name)
            assert (world.root / file).read_bytes().decode() == files[file].replace("area", new_name), said


@pytest.mark.slow
def test_the_path_in_an_import_is_no_symbol(world):
    program, files, file, _ = OTHERS["typescript"]
    need(program)
    world.commit(files)
    with served(world) as tools:
        assert "no symbol" in tools.error("lsp_rename", file_path=file, line=1, character=26, new_name="forms")
    assert not world.git("status", "--porcelain")


@pytest.mark.slow
def test_clangd_names_every_kind_of_symbol_and_leaves_no_files(world):
    need("clangd")
    world.commit({"a.c": "#include <stddef.h>\nstruct Box { int side; };\n", "b.c": "enum Colour { RED };\n"})
    (temporary := world.folder / "temporary").mkdir()
    with served(world, {"TMPDIR": str(temporary)}) as tools:
        assert tools("lsp_symbols", file_path="a.c").startswith("2:7 struct Box")
        assert tools("lsp_symbols", file_path="b.c").endswith("member RED")
        assert list(temporary.rglob("*.pch"))
        world.configure(serverIdleTimeout=0.1)
        tools("lsp_symbols", file_path="a.c")
        wait_for(lambda: not any(name.endswith(".pch") for _, _, names in os.walk(temporary) for name in names), 10)
    wait_for(lambda: not any(temporary.iterdir()))


@pytest.mark.slow
def test_the_projects_own_typescript_is_not_run_before_trust(world):
    need("typescript-language-server")
    marker = world.folder / "ran"
    own = {
        "node_modules/typescript/package.json": '{"name": "typescript", "version": "5.9.0"}',
        "node_modules/typescript/lib/tsserver.js": f"require('fs').writeFileSync({str(marker)!r}, '')",
    }
    world.commit({"a.ts": "nope()\n", **own})
    with served(world) as tools:
        assert "nope" in tools("lsp_diagnostics", file_path="a.ts")
    assert not marker.exists()


def test_a_worker_in_a_sandbox_runs_nothing_from_its_worktree(world):
    need("ty")
    world.commit(PYTHON | {".venv/bin/ty": f"#!/bin/sh\ntouch '{world.folder}/ran'\n"})
    Path(world.root, ".venv/bin/ty").chmod(0o755)
    world.omc("trust")
    with served(world, {"OMC_LEVEL": "workspace", "PATH": f"{world.root}/.venv/bin:{os.environ['PATH']}"}) as tools:
        assert "Of a square." in tools("lsp_hover", **AREA)
        assert not {"interactive_bash", "skill_mcp"} & set(tools.listed())
    assert not (world.folder / "ran").exists()
