"""Tools that switch a conversation's model, or ask another model a question."""

import os
from typing import Any

from omc.mcp.caller import Caller
from omc.mcp.registry import tool
from omc.models import CLAUDE


@tool(reaches_out=True)
def switch_model(caller: Caller, provider: str, model: str = "") -> str:
    """Send this conversation's next requests to another provider, until switch_revert. Only when the user asks."""
    from omc.gateway import control

    name = f"{provider}/{model}" if model else provider
    return control.switch(caller.conversation, name, control.catalog_for(caller.cwd), control.own_proxy())


@tool()
def switch_revert(caller: Caller) -> str:
    """Send this conversation back to Claude."""
    from omc.gateway import control

    return control.revert(caller.conversation, control.own_proxy())


@tool(read_only=True)
def switch_status(caller: Caller) -> dict[str, Any]:
    """Say which model this conversation is routed to, which last answered, and which can be chosen."""
    from omc.gateway import control, state

    proxy = os.environ.get("OMC_PROXY", "")
    answered, note = state.last_seen(proxy, caller.conversation)
    route = state.switch_for(caller.conversation, proxy)[0] if proxy else CLAUDE
    models = control.choices(control.catalog_for(caller.cwd))
    return {"proxy": proxy or None, "route": route, "answered": answered, "note": note, "models": models}


@tool(reaches_out=True)
async def execute_with_model(
    caller: Caller, provider: str, prompt: str, model: str = "", system: str = "", max_tokens: int | None = None
) -> dict[str, Any]:
    """Ask another provider's model one question. It has no tools, and sees nothing but the prompt."""
    from omc.gateway.completion import complete

    name = f"{provider}/{model}" if model else provider
    answer = await complete(
        name, prompt, system=system, max_tokens=max_tokens, cwd=caller.cwd, conversation=caller.conversation
    )
    about = {"model": answer.model, "stop_reason": answer.stop_reason, "cost_usd": answer.cost_usd}
    if answer.note:
        about["note"] = answer.note
    return about | {"text": answer.text}
