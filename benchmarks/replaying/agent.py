"""The scripted author and reviewer. This file is their program, so it imports only the standard library."""

import base64
import json
import os
import sys
from pathlib import Path


def encoded(files: dict[str, bytes | None]) -> dict[str, str | None]:
    return {path: None if content is None else base64.b64encode(content).decode() for path, content in files.items()}


def write(root: Path, files: dict[str, str | None], executable: list[str]) -> None:
    for path, content in files.items():
        file = root / path
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(base64.b64decode(content))
            file.chmod(0o755 if path in executable else 0o644)


def author(script: dict, counter: Path) -> str:
    """Writes the next turn's files. Asked for more, it changes nothing."""
    done = int(counter.read_text())
    counter.write_text(str(done + 1))
    if done < len(script["turns"]):
        write(Path.cwd(), script["turns"][done], script["executable"])
    return "Done."


def reviewer(script: dict, brief: str) -> str:
    """Approves, and justifies changed tests alone: no hint, and no missing witness."""
    section = brief.partition(f"# {script['tests_heading']}\n")[2].partition("\n# ")[0]
    listed = [line[2:].partition(": ")[0] for line in section.splitlines() if line.startswith("- ")]
    justified = [{"path": path, "reason": "The goal changes this test."} for path in [*script["tests"], *listed]]
    return json.dumps({"verdict": "approve", "justified_test_changes": justified})


if __name__ == "__main__":
    folder, brief = Path(sys.argv[1]), sys.stdin.read()
    script = json.loads((folder / "script.json").read_text())
    role = os.environ["OMC_ROLE"]
    if role == "code-reviewer":
        print(reviewer(script, brief))
    elif role == "executor" and script["goal"] in brief:
        print(author(script, folder / "turns"))
    else:
        print("<blocked>I have no recipe.</blocked>")
