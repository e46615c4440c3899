"""`@oracle` and `@plan`: names from the oh-my-* tools, which the host's model could not know."""

import re

from omc.hosts.hooks.event import Answer, Event

AGENT = re.compile(r"(?<!\S)@([a-z][a-z-]*)(?=[,:;!?]|\.?(?:\s|$))|\bthe ([a-z][a-z-]*) agent\b", re.I)
LONGEST_READ = 20_000


def name_agents(event: Event, answer: Answer) -> None:
    known = event.settings["agentNames"]
    named = ((found[1] or found[2]).lower() for found in AGENT.finditer(event.text("prompt")[:LONGEST_READ]))
    if pairs := {f"{name} is omc:{known[name]}" for name in named if name in known}:
        answer.context.append(f"If the user means agents by those names: {', '.join(sorted(pairs))}.")


def begin_plan(event: Event, answer: Answer) -> None:
    if re.match(r"\s*@plan\s+\S", event.text("prompt")):
        from omc.hosts.skill_files import skills

        for skill in (each for each in skills(event.settings["disabledSkills"]) if each.name == "omc-plan"):
            answer.context.append(skill.body.replace("$ARGUMENTS", "what follows @plan in the user's message"))
