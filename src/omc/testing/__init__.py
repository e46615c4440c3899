"""Stand-ins for an agent and for a model, which omc's tests, `omc demo` and your own tests share."""

from omc.testing.agent import ScriptedAgent
from omc.testing.model import Call, Refuse, Request, Say, ScriptedModel

__all__ = ["Call", "Refuse", "Request", "Say", "ScriptedAgent", "ScriptedModel"]
