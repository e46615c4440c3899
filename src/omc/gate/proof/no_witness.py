"""The result of a search that found no witness."""

from dataclasses import dataclass

from omc.gate.proof.mutation import Score


@dataclass(frozen=True)
class NoWitness:
    """Why some tests are no witness, and how they did against the mutants if it came to that."""

    reason: str
    score: Score | None = None
