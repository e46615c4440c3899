"""Collects the tokens that an attempt used, for the coordinator's `omc usage`."""

from dataclasses import fields

from omc.core import db
from omc.knowledge.history import claude
from omc.knowledge.history.reading import Request, TranscriptState
from omc.models.spending import Spend, Tokens, list_price


def spending_of_slot(slot: str, since: float, conversation: str | None, role: str) -> tuple[Spend, ...]:
    """What was spent in a slot since a time.

    omc records this itself for each agent but Claude Code without the gateway, whose transcripts are read instead.
    """
    query = "SELECT * FROM spending WHERE time >= ? AND (run_id = ? OR conversation = ?)"
    recorded = tuple(
        Spend(
            **{name: row[name] for name in ("id", "source", "provider", "model", "cost_usd", "conversation")},
            tokens=Tokens(*(row[field.name] for field in fields(Tokens))),
            role=role,
        )
        for row in db.execute(query, since, slot, conversation)
    )
    if recorded or not conversation:
        return recorded
    requests: dict[str, Request] = {}
    for transcript in (each for each in claude.transcripts() if each.conversation == conversation):
        with claude.opened(transcript) as file:
            read = claude.read(transcript, file, TranscriptState())
            requests |= {each.id: each for each in read if isinstance(each, Request) and each.time >= since}
    return tuple(
        Spend(
            each.id,
            "claude",
            "anthropic",
            each.model,
            each.tokens,
            list_price(each.model, each.tokens),
            conversation=conversation,
            role=role,
        )
        for each in requests.values()
    )
