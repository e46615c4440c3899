"""What `omc setup`, `omc doctor`, `omc update` and `omc uninstall` do, across all hosts."""

import os
import shutil
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from omc.agents.roster import load_roster
from omc.agents.workers import claude_access
from omc.config import edit
from omc.config.load import load, project_files, user_file
from omc.core import db, loops, outbox, programs
from omc.core.errors import OmcError, nearest
from omc.core.extras import install_command, installed_from
from omc.core.files import is_read_only
from omc.core.paths import make_project_folder, state_dir
from omc.hosts import install, waiting
from omc.hosts.hooks import SWITCHES
from omc.hosts.install.contract import Finding, Installer, settings_of
from omc.hosts.skill_files import skills
from omc.project.place import Place, locate

RECENT_SECONDS = 24 * 3600


def set_up(hosts: Sequence[str], project: Path | None) -> Iterator[str]:
    """Installs omc in the named hosts, and yields what to tell the user as each is done.

    With none named, a project gets Claude Code, and the user every host that is found.
    """
    wanted = hosts or (["claude"] if project else install.found())
    return _install_each([install.installer(host, project) for host in wanted])


def reinstall() -> Iterator[str]:
    """Installs omc again wherever it is installed already."""
    return _install_each(install.installed())


def has_chosen_turn_gate(project: Path | None) -> bool:
    return "gate_turns" in settings_of(project)[0].model_fields_set


def set_turn_gate(level: str, project: Path | None) -> Iterator[str]:
    """Saves `gateTurns` for the user or the project, and yields what to tell the user."""
    file = project_files(locate(project))[-1] if project else user_file()
    if is_read_only(file):
        yield f'{file} is read-only, so add this to it yourself: "gateTurns": "{level}"'
        return
    if project:
        make_project_folder(file.parent.parent)
    edit.set_value(file, "gateTurns", level)
    yield f"Set gateTurns to {level} in {file}"
    if project and level != "off" and not load(locate(project)).trusted:
        yield "It holds once you have run `omc trust`."


def uninstall(hosts: Sequence[str], project: Path | None) -> list[str]:
    """Cancels omc's runs and removes it from the named hosts or the project, else from everywhere.

    Returns a line for each thing that was done.
    """
    installers = [install.installer(host, project) for host in hosts or ["claude"]]
    if not (hosts or project):
        installers += install.installed()
    lines = [f"Cancelled the run {run_id}" for run_id in _stop_runs(project, hosts)]
    for installer in install.without_duplicates(installers):
        if installer.is_installed():
            where = f" in {installer.project}" if installer.project else ""
            lines.append(f"Removed omc from {installer.host}{where}")
        installer.uninstall()
        lines += installer.ledger.left_to_user()
    return lines


def diagnose(fix: bool) -> list[Finding]:
    """Checks the settings and each install. With `fix`, first runs setup again if that would mend something."""
    if fix and any(finding.setup_mends_it for finding in _findings()):
        for installer in _installs_to_check():
            installer.install()
    return [_with_cure(finding) for finding in _findings()]


def reinstall_in_new_process(as_json: bool) -> int:
    """After an upgrade, has the new code redo each install, which this process cannot. Returns the exit code."""
    command = [sys.executable, "-P", "-m", "omc", "setup", "--installed"]
    if as_json:
        command.append("--json")
    return programs.run(command, check=False).returncode


def _install_each(installers: list[Installer]) -> Iterator[str]:
    """Installs omc in each host, and only then raises for those in which that failed."""
    errors: list[OmcError] = []
    for installer in installers:
        try:
            yield from installer.install()
        except OmcError as error:
            errors.append(error)
        except OSError as error:
            where = Path(error.filename).parent if error.filename else installer.ledger.home
            cause = f"it cannot write in {where} ({error.strerror})"
            errors.append(OmcError(f"omc is not set up in {installer.host}: {cause}. Make that folder writable."))
    if errors:
        raise type(errors[0])("\n".join(map(str, errors)))


def _installs_to_check() -> list[Installer]:
    return install.installed() or [install.installer("claude")]


def _with_cure(finding: Finding) -> Finding:
    if not finding.setup_mends_it:
        return finding
    return finding.model_copy(update={"message": f"{finding.message} Run `omc setup`, or `omc doctor --fix`."})


def _findings() -> Iterator[Finding]:
    try:
        yield from _diagnose_settings(locate())
        for each in _installs_to_check():
            yield from each.diagnose()
    except OmcError as error:
        yield Finding(check="settings", status="error", message=str(error))
    if (other := shutil.which("omc")) and not _is_our_program(other):
        message = f"`omc` on your PATH is another program, {other}. Use `oh-my-crew`, or put ours first."
        yield Finding(check="PATH", status="warning", message=message)
    elif not other:
        yield Finding(check="PATH", status="warning", message=f"Add {sysconfig.get_path('scripts')} to your PATH.")
    log = state_dir() / "hooks.log"
    if log.exists() and time.time() - log.stat().st_mtime < RECENT_SECONDS:
        last = log.read_text(errors="replace").strip().rpartition("\n")[2]
        yield Finding(check="hooks", status="warning", message=f"One failed in the last day: {last} See {log}")


def upgrade_package() -> str:
    """Installs the newest omc from wherever this one came from, and returns a line for the user."""
    origin = installed_from()
    if origin.get("dir_info", {}).get("editable"):
        return "omc runs from a checkout, so update that with git."
    source, vcs = origin.get("url", "oh-my-crew"), origin.get("vcs_info")
    if vcs:
        source = f"{vcs['vcs']}+{source}" + (f"@{vcs['requested_revision']}" if "requested_revision" in vcs else "")
    upgrade = [*install_command(), "--quiet", "--upgrade", source]
    if not shutil.which(upgrade[0]):
        raise OmcError("omc's environment has no pip, and there is no `uv` on PATH. Put uv there, and update again.")
    # The first call brings new dependencies; only the second replaces a build that has the same version.
    for command in (upgrade, [*upgrade, "--force-reinstall", "--no-deps"]):
        if programs.run(command, stdout=sys.stderr, check=False).returncode:
            raise OmcError(f"Could not install {source}. The present omc is unchanged.")
    return f"Updated omc from {source}"


def _stop_runs(project: Path | None, hosts: Sequence[str]) -> list[str]:
    """Cancels unfinished runs, and returns their ids. A project or a list of hosts narrows which."""
    from omc.runs import actions, store  # most of omc, which `omc doctor` does not need

    rows = db.execute("SELECT id FROM runs WHERE status IN ('running', 'paused')")
    unfinished = {row["id"] for row in rows} | loops.unfinished_run_ids()
    ids = unfinished.intersection(store.ids(locate(project) if project else None))
    if not (project or hosts):
        waiting.stop()
        outbox.clear()
    return [actions.cancel(run_id).id for run_id in sorted(ids) if not hosts or store.spec_of(run_id).host in hosts]


def _diagnose_settings(place: Place) -> Iterator[Finding]:
    loaded = load(place)
    config, warnings = loaded.config, [*loaded.warnings, *load_roster(place, loaded.config).warnings]
    for key, names, known in (
        ("disabledHooks", config.disabled_hooks, SWITCHES),
        ("disabledSkills", config.disabled_skills, [skill.name for skill in skills([])]),
    ):
        for name in names:
            if name not in known:
                guess = nearest(name, known)
                hint = f" Did you mean {guess}?" if guess else ""
                warnings.append(f"{key}: there is no {name}.{hint}")
    yield from (Finding(check="settings", status="warning", message=warning) for warning in warnings)
    level = claude_access.describe(config.permissions, config.sandbox, place.workspace)
    yield Finding(check="omc run", status="ok", message=f"Agents get {level}.")


def _is_our_program(program: str) -> bool:
    """Whether an `omc` on PATH is this package's script, or a version manager's shim, which may lead to it."""
    with open(program, "rb") as file:
        start = file.read(2000)
    is_shim = b"pyenv" in start or b"asdf" in start or os.path.basename(os.path.dirname(program)) == "shims"
    return b"omc.cli" in start or is_shim
