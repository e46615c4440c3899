"""Reads git's list of its settings, and writes settings as a config file."""

from collections.abc import Iterable

Setting = tuple[str, str]


def parse_listing(listed: str) -> list[Setting]:
    """Reads the output of `git config --list --null`. A key without a value is a switch that is on."""
    entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def as_config_file(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        heading = f"{section} {_quoted(subsection)}" if subsection else section
        lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
