"""Holds a tool call to the settings: a role's permission rules, and roles and skills that are switched off."""

from omc.hosts.hooks.event import Answer, Event


def keep_to_settings(event: Event, answer: Answer) -> None:
    settings, role = event.settings, event.text("agent_type")
    for argument, key in (("subagent_type", "disabledAgents"), ("skill", "disabledSkills")):
        name = str(event.arguments.get(argument, ""))
        if name.startswith("omc:") and name.removeprefix("omc:") in settings[key]:
            answer.refusal = f"{name} is switched off in this project."
    if rules := role.startswith("omc:") and settings["rules"].get(role.removeprefix("omc:")):
        from omc.agents.rules import decide

        if (decision := decide(rules, event.tool, event.arguments)) != "allow":
            answer.refusal, answer.asks = (
                f"The permission rules of {role} say `{decision}` for this.",
                decision == "ask",
            )
