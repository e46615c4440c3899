"""Guards the writing of notes, rules and skills: where they may go, and which secrets are kept out of them."""

from pathlib import Path

from omc.core.errors import UsageError, unknown_name
from omc.core.redact import learn_dotenv
from omc.knowledge.folders import is_outside, memory_roots, project_folders


def learn_projects_secrets(project: Path, everywhere: bool = True) -> None:
    """Registers the values in the project's .env files as secrets to mask.

    What is saved may be committed, so by default all of a checkout is searched. Any other folder may be a whole disk.
    """
    for folder in map(Path, project_folders(str(project))):
        is_checkout = (folder / ".git").exists() and "project" in memory_roots(str(folder))
        learn_dotenv(folder, everywhere and is_checkout)


def require_scope(scope: str, project: Path) -> None:
    """Raises unless notes can be saved in this scope here."""
    if scope not in (scopes := ("project", "global")):
        raise unknown_name("scope", scope, scopes)
    if scope not in memory_roots(str(project)):
        raise UsageError("Your home folder is no project. Go to a project's folder, or choose the global scope.")


def require_inside(path: Path, project: Path) -> None:
    """Raises if the path leads out of the project through a link."""
    if is_outside(path, project):
        raise UsageError(f"Nothing was saved: {path} leads out of the project through a link. Remove the link first.")
