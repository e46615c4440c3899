"""Keeps a run's cost limit within a turn. Claude Code cannot, since it only guesses at other providers' prices."""

from dataclasses import dataclass

from omc.gateway.client_settings import LIMIT_NOT_KEPT, LIMIT_REACHED
from omc.models.spending import Spend


@dataclass
class Budget:
    """The usage log's thread counts, and a request only reads `refusal`."""

    dollars_left: float | None = None
    needs_costs: bool = False
    """Whether a reply of unknown cost ends the turn."""
    refusal: str = ""
    """Why no further request may be made, once that is so."""

    def count(self, spend: Spend, is_whole_reply: bool) -> None:
        if self.dollars_left is None:
            return
        self.dollars_left -= spend.cost_usd or 0
        if self.dollars_left <= 0:
            self.refusal = LIMIT_REACHED
        elif self.needs_costs and is_whole_reply and spend.cost_usd is None:
            self.refusal = f"{LIMIT_NOT_KEPT}: {spend.provider}/{spend.model} has no known price, or reports no tokens."
