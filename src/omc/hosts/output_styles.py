"""Claude Code's output styles: omc's five, and the user's own."""

import re
from pathlib import Path

from omc.core import front_matter
from omc.core.errors import UsageError, unknown_name
from omc.core.files import read_user_file, write_atomically
from omc.core.paths import claude_home
from omc.hosts.install.claude import ClaudeInstaller
from omc.hosts.install.claude_plugin import STYLES
from omc.hosts.install.host_settings import read_strict_settings


def style_files() -> dict[str, Path]:
    return {
        file.stem: file for folder in (STYLES, claude_home() / "output-styles") for file in sorted(folder.glob("*.md"))
    }


def read_style(name: str) -> tuple[str, str, str]:
    """The name that the host knows it by, its description and its text."""
    if not (file := style_files().get(name)):
        raise unknown_name("style", name, style_files())
    fields, body = front_matter.split(read_user_file(file), file)
    about = fields if isinstance(fields, dict) else {}
    return (
        f"omc:{name}" if file.parent == STYLES else str(about.get("name", name)),
        str(about.get("description", "")),
        body,
    )


def present_style(installer: ClaudeInstaller) -> str:
    return str(read_strict_settings(installer.settings_file).get("outputStyle", "default"))


def choose_style(installer: ClaudeInstaller, name: str | None) -> None:
    """None goes back to the host's default."""
    chosen = read_style(name)[0] if name else None
    present_style(installer)
    if chosen and chosen.startswith("omc:") and not installer.folder.exists():
        raise UsageError("The built-in styles come with the plugin. Run `omc setup` first.")
    installer.ledger.set_key(installer.settings_file, ["outputStyle"], chosen)


def create_style(name: str) -> Path:
    if not re.fullmatch(r"\w[\w-]{0,60}", name):
        raise UsageError("A style's name may have letters, digits and dashes.")
    file = claude_home() / "output-styles" / f"{name}.md"
    if file.exists():
        raise UsageError(f"{file} is there already.")
    fields = {"name": name, "description": "My own style", "keep-coding-instructions": True}
    write_atomically(file, front_matter.with_front_matter(fields, "Say here how answers should be written."))
    return file
