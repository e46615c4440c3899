"""Builds the settings that `omc.hosts.compiled` caches. It is slow to import, so that happens only on a cache miss."""

import sys
from pathlib import Path
from typing import Any

from omc.agents.roster import ALIASES, load_roster
from omc.config import schema, trust
from omc.config.load import audience_of, channels_file, load, project_files, user_file
from omc.core.errors import OmcError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.paths import MARKDOWN, user_config_dir
from omc.hosts.install import renew_all
from omc.hosts.stamps import stamps
from omc.knowledge import preferences, skills
from omc.project.identity import TOKEN_FILE
from omc.project.place import Place, locate

# No section that may hold a secret belongs here.
HOT_KEYS = {"hud", "fallback_cooldown", "disabled_hooks", "disabled_skills", "disabled_tools", "memory", "gate_turns"}
IS_THE_INSTALLED_OMC = bool(sys.flags.no_site)  # started through the launcher that setup wrote


def compile_settings(cwd: str) -> dict[str, Any]:
    """The settings for a folder, with stamps of the files that they came from.

    A config that cannot be read gives the defaults and a warning, since a hook must never hold the user up.
    """
    place = Place(Path(cwd), Path(cwd), "", has_git=False)
    config, roles, warnings = schema.Config(), {}, []
    try:
        place = locate(cwd)
    except OmcError as error:
        warnings.append(str(error))
    sources = stamps(_settings_files(place, cwd))  # taken first, so that an edit meanwhile is not missed
    if not warnings:
        try:
            loaded = load(place)
            roster = load_roster(place, loaded.config)
        except OmcError as error:
            warnings.append(str(error))
        else:
            config, roles = loaded.config, dict(roster.roles)
            warnings += [*loaded.warnings, *roster.warnings, *_renew_installs()]
    knowledge, knowledge_sources = _knowledge(place, warnings)
    enabled = [name for name, role in roles.items() if not role.disabled]
    return {
        **knowledge,
        "audience": audience_of(place, config),
        "cwd": cwd,
        "stamps": sources | knowledge_sources,
        "project": str(place.project),
        "workspace": str(place.workspace),
        "hasGit": place.has_git,
        "warnings": warnings,
        "disabledAgents": [name for name, role in roles.items() if role.disabled],
        "agentNames": {alias: name for alias, name in ALIASES.items() if name in enabled} | {n: n for n in enabled},
        "rules": {name: role.permission for name, role in roles.items() if role.permission},
        **config.model_dump(mode="json", include=HOT_KEYS),
    }


def _settings_files(place: Place, cwd: str) -> list[str]:
    """The paths on which the settings depend. Two files of omc's own are among them, so that an upgrade counts."""
    folders = [parent / "agents" for parent in (user_config_dir(), *place.settings_dirs())]
    roles = [file for folder in folders for file in folder.glob(MARKDOWN)]
    configs = [user_file(), *project_files(place), channels_file()]
    trust_and_identity = [trust.stamp_file(), place.workspace / ".git" / TOKEN_FILE, f"{cwd}/.git"]
    return [*map(str, [*configs, *folders, *roles, *trust_and_identity]), __file__, schema.__file__]


def _renew_installs() -> list[str]:
    """Writes the settings out to the roles and skills that hosts read. Returns a warning if that fails."""
    try:
        if IS_THE_INSTALLED_OMC:
            renew_all()
    except EXPECTED_ERRORS as error:
        return [f"The installed roles and skills could not be renewed: {error}"]
    return []


def _knowledge(place: Place, warnings: list[str]) -> tuple[dict[str, Any], dict[str, int]]:
    """Triggers and preferences, and the stamps of their files, which are taken first so that no edit is missed."""
    folders = list(skills.folders(place))
    inside = [path for folder in folders for path in (*folder.glob("*/"), *skills.files_in(folder))]
    sources = stamps([str(path) for path in (*folders, *inside, *preferences.all_files(place.project))])
    found, faults = skills.load(place)
    warnings += faults
    try:
        rules = preferences.all_of(place.project)
    except OmcError as error:
        rules = []
        warnings.append(str(error))
    matching = [skill.for_matching() for skill in found if skill.triggers]
    return {"skills": matching, "preferences": preferences.as_brief(rules), "preferenceCount": len(rules)}, sources
