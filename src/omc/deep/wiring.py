"""What is handed to Deep Agents, as plain values. It imports no SDK, and reads no variable or config file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, get_args

from omc.agents.deep_models import models_of
from omc.agents.roster import ADVERSARIES, Role, built_in_roster
from omc.agents.routing import assign
from omc.config.schema import Config
from omc.config.validate import validate
from omc.core.errors import unknown_name
from omc.hosts.hooks.start_mode import LOOP
from omc.turns.brief_parts import BLOCKED_INSTRUCTION

Backend = Literal["composite", "filesystem", "state"]
SKILLS = Path(__file__).parent / "skills"


class Choices(TypedDict, total=False):
    """The arguments of `create_crew` and `build_wiring`."""

    workdir: str | PathLike[str]
    routing: str
    models: Mapping[str, str]
    """`provider:model` for each tier."""
    adversarial_model: str | None
    backend: Backend
    interrupt_on: Mapping[str, Any]
    """Tools that wait for approval."""
    extra_agents: Mapping[str, Mapping[str, Any]]
    """New roles, and changes to roles, as under `agents` in the config."""
    checks: Sequence[str]
    max_iterations: int


@dataclass(frozen=True)
class Subagent:
    role: Role
    model: str


@dataclass(frozen=True)
class Wiring:
    model: str
    system_prompt: str
    subagents: dict[str, Subagent]
    skills: list[str]
    backend: Backend
    interrupt_on: dict[str, Any]


def build_wiring(**choices: Unpack[Choices]) -> Wiring:
    """The models, prompts, subagents and skills that `create_crew` would use."""
    settings = {
        "routing": choices.get("routing", "balanced"),
        "models": {**models_of("anthropic"), **choices.get("models", {})},
        "agents": choices.get("extra_agents", {}),
    }
    config, backend = validate(Config, settings, "create_crew"), choices.get("backend", "composite")
    if backend not in get_args(Backend):
        raise unknown_name("backend", backend, get_args(Backend))
    roster = built_in_roster(config)

    def model_of(role: Role) -> str:
        adversary = choices.get("adversarial_model") if role.name in ADVERSARIES and not role.model else None
        return adversary or assign(role, config).models[0]

    lead = roster.get("orchestrator")
    gate = [] if backend == "state" else [LOOP, BLOCKED_INSTRUCTION]
    return Wiring(
        model=model_of(lead),
        system_prompt="\n\n".join([lead.whole_prompt, *gate]),
        subagents={role.name: Subagent(role, model_of(role)) for role in roster.enabled() if role != lead},
        skills=sorted(folder.name for folder in SKILLS.iterdir() if folder.is_dir()),
        backend=backend,
        interrupt_on=dict(choices.get("interrupt_on", {})),
    )
