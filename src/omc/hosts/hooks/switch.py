"""Handles /omc-switch without asking a model, so that it works while the present one is rate-limited."""

from omc.core.errors import OmcError
from omc.hosts.hooks.event import Answer, Event


def take_command(event: Event, answer: Answer) -> None:
    command, *words = event.prompt[:1000].split() or [""]
    if command not in ("/omc-switch", "/omc:omc-switch") or "omc-switch" in event.settings["disabledSkills"]:
        return
    from omc.gateway import control, state

    try:
        proxy, catalog = control.own_proxy(), control.catalog_for(event.cwd)
        if len(words) > 2:
            answer.refusal = "Give only a model, as in `/omc-switch ds`, and then your prompt by itself."
        elif words:
            answer.refusal = control.switch(event.conversation, "/".join(words), catalog, proxy)
        else:
            lines = [f"  {name}  {' '.join(aliases)}".rstrip() for name, aliases in control.choices(catalog).items()]
            rest = "\n".join(["Choose `revert`, or:", *lines]) if lines else "Add a key with `omc auth login PROVIDER`."
            answer.refusal = f"This conversation is on {state.switch_for(event.conversation, proxy)[0]}. {rest}"
    except OmcError as error:
        answer.refusal = str(error)
