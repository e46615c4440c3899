"""Tools for code: language server queries, search and rewrite by syntax tree, and edits by line anchor."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import ConfigDict, Field

from omc.core.record import LazyModel
from omc.mcp.caller import Caller
from omc.mcp.registry import tool

if TYPE_CHECKING:
    from omc.tools.lsp.queries import FilePosition
    from omc.tools.scope import Scope
    from omc.tools.sources import Change

Line = Annotated[int, Field(ge=1, description="Counts from 1")]
Character = Annotated[int, Field(ge=0, description="Counts from 0")]
Pattern = Annotated[
    str,
    Field(
        min_length=1, max_length=20_000, description="A whole piece of code. $A is one node, $$$A any number of them"
    ),
]
Language = Annotated[str, Field(description="Such as python, typescript, tsx, javascript, go, rust, java, c or cpp")]
Files = Annotated[str, Field(description="A file, a folder, or a glob such as src/**/*.ts")]


class LineEdit(LazyModel):
    model_config = ConfigDict(extra="forbid")

    op: Literal["replace", "append", "prepend"] = "replace"
    pos: str | None = Field(None, description="LINE#ID. Without it, append and prepend go to the file's end and start")
    end: str | None = Field(None, description="LINE#ID of the last line to replace")
    lines: list[str] | str = Field(description="The new lines, without anchors. [] deletes")


@tool(read_only=True)
def lsp_diagnostics(
    caller: Caller, file_path: str, severity: Literal["error", "warning", "information", "hint"] = "warning"
) -> str:
    """A file's problems, down to that severity, as path:line:character. Lines count from 1, characters from 0."""
    from omc.tools.lsp import queries

    return queries.diagnostics(scope_of(caller), file_path, severity)


@tool(read_only=True)
def lsp_goto_definition(caller: Caller, file_path: str, line: Line, character: Character) -> str:
    """Where the symbol at a position is defined, as path:line:character."""
    from omc.tools.lsp import queries

    return queries.definition(_position(caller, file_path, line, character))


@tool(read_only=True)
def lsp_find_references(
    caller: Caller, file_path: str, line: Line, character: Character, include_declaration: bool = True
) -> str:
    """Every use in the project of the symbol at a position, as path:line:character."""
    from omc.tools.lsp import queries

    return queries.references(_position(caller, file_path, line, character), include_declaration)


@tool(read_only=True)
def lsp_symbols(caller: Caller, file_path: str = "", query: str = "") -> str:
    """A file's outline, or with query the project's symbols of such a name. Lines count from 1, characters from 0."""
    from omc.tools.lsp import queries

    return queries.symbols(scope_of(caller), file_path, query)


@tool(read_only=True)
def lsp_hover(caller: Caller, file_path: str, line: Line, character: Character) -> str:
    """The type and documentation of the symbol at a position."""
    from omc.tools.lsp import queries

    return queries.hover(_position(caller, file_path, line, character))


@tool(read_only=True)
def lsp_prepare_rename(caller: Caller, file_path: str, line: Line, character: Character) -> str:
    """Check that the symbol at a position can be renamed."""
    from omc.tools.lsp import rename

    return rename.prepare(_position(caller, file_path, line, character))


@tool(destructive=True)
def lsp_rename(caller: Caller, file_path: str, line: Line, character: Character, new_name: str) -> str:
    """Rename the symbol at a position throughout the project. All the files change, or none."""
    from omc.tools.lsp import rename

    return _with_new_errors(
        caller, *rename.rename(_position(caller, file_path, line, character), new_name), known_by="code"
    )


@tool(read_only=True)
def ast_grep_search(caller: Caller, pattern: Pattern, language: Language, file_path: Files = ".") -> str:
    """Find code by its syntax tree, such as `console.log($$$ARGS)`. Lines count from 1, characters from 0."""
    from omc.tools import structure

    return structure.search(scope_of(caller), pattern, language, file_path)


@tool(destructive=True)
def ast_grep_replace(
    caller: Caller,
    pattern: Pattern,
    replacement: Annotated[str, Field(max_length=20_000, description="May use the pattern's variables")],
    language: Language,
    file_path: Files = ".",
    dry_run: bool = False,
) -> str:
    """Rewrite code by its syntax tree, in all the files or none. dry_run only lists the changes.

    Lines count from 1, characters from 0.
    """
    from omc.tools import structure

    done = structure.replace(scope_of(caller), pattern, replacement, language, file_path, dry_run)
    return _with_new_errors(caller, *done)


@tool(read_only=True)
def hashline_read(caller: Caller, file_path: str, offset: Line = 1, limit: Annotated[int, Field(ge=1)] = 2000) -> str:
    """Read a file's lines as LINE#ID|text, for hashline_edit."""
    from omc.tools import anchors

    return anchors.read(scope_of(caller), caller.conversation + caller.agent, file_path, offset, limit)


@tool(destructive=True)
def hashline_edit(
    caller: Caller, file_path: str, edits: Annotated[list[LineEdit], Field(min_length=1, max_length=1000)]
) -> str:
    """Edit lines by their LINE#ID anchors, all as they were before this call. Lines count from 1.

    If one has changed since it was read, nothing is edited and the present lines are shown.
    """
    from omc.tools import anchors

    given = [anchors.Edit(e.op, e.pos, e.end, [e.lines] if isinstance(e.lines, str) else e.lines) for e in edits]
    text, change = anchors.edit(scope_of(caller), caller.conversation + caller.agent, file_path, given)
    return _with_new_errors(caller, text, [change])


def scope_of(caller: Caller) -> "Scope":
    from omc.tools.scope import Scope

    return Scope.of(caller.settings)


def _position(caller: Caller, file: str, line: int, character: int) -> "FilePosition":
    from omc.tools.lsp.queries import FilePosition

    return FilePosition(scope_of(caller), file, line, character)


def _with_new_errors(caller: Caller, text: str, changes: Sequence["Change"], known_by: str = "message") -> str:
    """A tool's answer, followed by the diagnostics that its changes brought about."""
    from omc.hosts.hooks.diagnostics import news

    return f"{text}\n\n{news(caller.settings, (caller.conversation, caller.agent), changes, known_by)}".rstrip("\n")
