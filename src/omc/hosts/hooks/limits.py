"""Refuses a tool call that a role's permission rules forbid, or that uses a role or skill which is switched off."""

from omc.hosts.hooks.event import Answer, Event


def enforce_settings(event: Event, answer: Answer) -> None:
    settings, role = event.settings, event.text("agent_type")
    for argument, key in (("subagent_type", "disabledAgents"), ("skill", "disabledSkills")):
        name = str(event.arguments.get(argument, ""))
        if name.startswith("omc:") and name.removeprefix("omc:") in settings[key]:
            answer.refusal = f"{name} is switched off in this project."
    rules = settings["rules"].get(role.removeprefix("omc:"))
    if rules and role.startswith("omc:"):
        from omc.agents.rules import decide

        if (decision := decide(rules, event.tool, event.arguments)) != "allow":
            answer.refusal = f"The permission rules of {role} say `{decision}` for this."
            answer.asks = decision == "ask"
