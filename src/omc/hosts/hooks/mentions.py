"""Explains mentions such as `@oracle` and `@plan`, which come from the oh-my-* tools, to the host's model."""

import re

from omc.hosts.hooks.event import Answer, Event

AGENT = re.compile(r"(?<!\S)@([a-z][a-z-]*)(?=[,:;!?]|\.?(?:\s|$))|\bthe ([a-z][a-z-]*) agent\b", re.I)
MAX_PROMPT_LENGTH = 20_000


def name_agents(event: Event, answer: Answer) -> None:
    known = event.settings["agentNames"]
    named = ((found[1] or found[2]).lower() for found in AGENT.finditer(event.prompt[:MAX_PROMPT_LENGTH]))
    if pairs := {f"{name} is omc:{known[name]}" for name in named if name in known}:
        answer.context.append(f"If the user means agents by those names: {', '.join(sorted(pairs))}.")


def begin_plan(event: Event, answer: Answer) -> None:
    if re.match(r"\s*@plan\s+\S", event.prompt):
        from omc.hosts.skill_files import skills

        for skill in skills(event.settings["disabledSkills"]):
            if skill.name == "omc-plan":
                answer.context.append(skill.body.replace("$ARGUMENTS", "what follows @plan in the user's message"))
