"""The crew as a Deep Agents supervisor, for your own LangGraph programs."""

from typing import TYPE_CHECKING, Any, Unpack

from omc.agents.deep_models import require_deepagents
from omc.deep.wiring import Choices, Wiring, build_wiring

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

__all__ = ["Wiring", "build_wiring", "create_crew"]


def create_crew(*, checkpointer: Any = None, **choices: Unpack[Choices]) -> "CompiledStateGraph[Any, Any, Any, Any]":
    """A supervisor with the roster as its subagents, which may not finish until omc's gate has judged its work.

    Its result has the run under `omc_run`. Without `adversarial_model`, reviews go to another provider with a key.
    """
    require_deepagents()
    from omc.deep.supervisor import build_supervisor

    return build_supervisor(choices, checkpointer)
