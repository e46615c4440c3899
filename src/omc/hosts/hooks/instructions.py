"""Gives the model each nested AGENTS.md once, where the host does not."""

from pathlib import Path

from omc.hosts.hooks.event import Answer, Event

CLAUDE_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
SHOWN_LIMIT = 4000


def inject(event: Event, answer: Answer) -> None:
    if not (path := event.arguments.get("file_path")):
        return
    root = Path(event.settings["workspace"])
    for folder in reversed(Path(event.cwd, path).resolve().parents):
        file = folder / "AGENTS.md"
        is_wanted = root in folder.parents and file.is_file() and file.resolve().is_relative_to(root)
        if is_wanted and not _host_loads(folder, root) and event.marks.first_time(f"{event.text('agent_id')} {file}"):
            with file.open(encoding="utf-8-sig", errors="replace") as stream:
                text = stream.read(SHOWN_LIMIT) + ("\n[Read the file for the rest.]" if stream.read(1) else "")
            answer.context.append(f"Instructions from {file.relative_to(root)}:\n\n{text}")


def _host_loads(folder: Path, root: Path) -> bool:
    """Whether Claude Code loads this folder's AGENTS.md itself.

    It does if a CLAUDE.md beside it links to it or imports it, or if there is no CLAUDE.md there, at the project's root
    or above.
    """
    beside = folder / "CLAUDE.md"
    if beside.is_file():
        return beside.samefile(folder / "AGENTS.md") or b"@AGENTS.md" in beside.read_bytes().replace(b"@./", b"@")
    above = [parent / name for parent in (root, *root.parents) for name in CLAUDE_FILES]
    return not any(file.exists() for file in above if file != Path.home() / ".claude/CLAUDE.md")
