"""Claude Code's output styles: omc's five, and the user's own."""

import re
from dataclasses import dataclass
from pathlib import Path

from omc.core import front_matter
from omc.core.errors import OmcError, UsageError, unknown_name
from omc.core.files import read_user_file, write_atomically
from omc.core.paths import claude_home
from omc.hosts.install.claude import ClaudeInstaller
from omc.hosts.install.claude_plugin import STYLES
from omc.hosts.install.host_settings import read_strict_settings


@dataclass(frozen=True)
class Style:
    name: str
    host_name: str
    """The name by which Claude Code's settings refer to it."""
    description: str
    text: str


def _style_files() -> dict[str, Path]:
    return {
        file.stem: file for folder in (STYLES, claude_home() / "output-styles") for file in sorted(folder.glob("*.md"))
    }


def read_style(name: str) -> Style:
    files = _style_files()
    if name not in files:
        raise unknown_name("style", name, files)
    file = files[name]
    fields, body = front_matter.split(read_user_file(file), file)
    about = fields if isinstance(fields, dict) else {}
    host_name = f"omc:{name}" if file.parent == STYLES else str(about.get("name", name))
    return Style(name, host_name, str(about.get("description", "")), body)


def all_styles() -> list[Style]:
    return [read_style(name) for name in _style_files()]


def active_host_name() -> str:
    """The style that the user's settings name. It may be one of Claude Code's own."""
    return str(read_strict_settings(ClaudeInstaller(None).settings_file).get("outputStyle", "default"))


def active_style() -> Style | None:
    """The style in use, or None if that is one of Claude Code's own."""
    active = active_host_name()
    return {style.host_name: style for style in all_styles()}.get(active)


def choose_style(name: str | None, project: Path | None) -> None:
    """Sets the style for the user or for one project. None goes back to the host's default."""
    installer = ClaudeInstaller(project)
    chosen = read_style(name).host_name if name else None
    read_strict_settings(installer.settings_file)  # raises before a file that the host cannot read is edited
    if chosen and chosen.startswith("omc:") and not installer.folder.exists():
        raise UsageError("The built-in styles come with the plugin. Run `omc setup` first.")
    installer.ledger.set_key(installer.settings_file, ["outputStyle"], chosen)
    if by_hand := installer.ledger.left_to_user():
        raise OmcError("\n".join(by_hand))


def create_style(name: str) -> Path:
    """Writes a template for a style of the user's own, and returns its file."""
    if not re.fullmatch(r"\w[\w-]{0,60}", name):
        raise UsageError("A style's name may have letters, digits and dashes.")
    file = claude_home() / "output-styles" / f"{name}.md"
    if file.exists():
        raise UsageError(f"{file} is there already.")
    fields = {"name": name, "description": "My own style", "keep-coding-instructions": True}
    write_atomically(file, front_matter.with_front_matter(fields, "Say here how answers should be written."))
    return file
