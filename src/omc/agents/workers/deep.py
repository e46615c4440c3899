"""Deep Agents as a worker: it needs an API key or a local Ollama, and no agent's program."""

import json
import sys
import uuid
from pathlib import Path
from typing import Any

from omc.agents.deep_models import FAMILIES, models_of, providers_with_a_key, recipient_of, require_deepagents
from omc.agents.workers.contract import Job, Payer, key_payer
from omc.agents.workers.turn import Turn
from omc.agents.workers.vendor import Connections, Launch, VendorWorker, allowed_commands
from omc.config import keys
from omc.core.errors import NotLoggedIn
from omc.models.spending import Tokens, price_at
from omc.models.tiers import tier_of


class DeepTurn(Turn):
    """Reads the events that deep_turn.py prints."""

    def on_event(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "began":
                self.record_conversation(event["conversation"])
            case "said":
                self.record_message(event["text"])
                self.model = event["model"] or self.model
                self.record_usage(self.model, Tokens(**event["tokens"]))
                if self.job.budget_usd and (self.cost or 0) >= self.job.budget_usd and event["goes_on"]:
                    self.give_up("budget", "It has spent its budget.")
            case "called":
                self.record_call(event["id"], event["tool"], event["arguments"])
            case "returned":
                self.record_call_end(event["id"], event["failed"], event["denied"])
            case "failed":
                self.error = event["message"]
            case "finished":
                self.finished = True


class DeepAgentsWorker(VendorWorker):
    name, title = "deepagents", "Deep Agents"
    login_hint = (
        "Set a provider's API key, or store one with `omc auth login deepagents/anthropic` (or /openai, /google_genai),"
        " or name a local model such as ollama:qwen3 under `models`."
    )
    lost_conversation = r"no such conversation|(?i:context (window|length)|too long)"
    turn, note_for_readers = DeepTurn, ""

    def program(self) -> str:
        require_deepagents()
        return sys.executable

    def is_logged_in(self) -> bool:
        return True  # which key is needed depends on the model, and a local one needs none

    def require_ready(self, *models: str) -> None:
        self.program()
        if not all(map(self.native_model, models)):
            for recipient in map(recipient_of, FAMILIES):
                if other := keys.other_address(recipient):
                    why = f"The stored key of {recipient.name} is for {other}, not for {recipient.address}."
                    raise NotLoggedIn(f"{why} {self.login_hint}")
            raise NotLoggedIn(f"Deep Agents has no model to use. {self.login_hint}")

    def payer(self, model: str, loads_project: bool) -> Payer:
        provider = (self.native_model(model) or "").partition(":")[0]
        if provider == "ollama":
            return Payer("nobody, as ollama takes no key", is_metered=False)
        if provider in FAMILIES and (source := keys.source(recipient := recipient_of(provider))):
            return key_payer(recipient.name, source)
        return Payer(f"the key that Deep Agents finds for {provider}", is_metered=True)

    def native_model(self, model: str) -> str | None:
        if ":" in model or not (tier := tier_of(model)):
            return model
        return next((models_of(provider)[tier] for provider in providers_with_a_key(stored_too=True)), None)

    def provider(self, model: str) -> str:
        return (self.native_model(model) or self.name).partition(":")[0].removesuffix("_genai")

    def has_price(self, model: str) -> bool:
        provider, _, name = (self.native_model(model) or "").partition(":")
        return price_at(provider, name, Tokens(1)) is not None

    def launch(self, job: Job, folder: Path, given: Connections) -> Launch:
        options = {
            "model": self.native_model(job.model),
            "root": str(job.cwd),
            "only_reads": job.level == "read-only",
            "allowed_commands": allowed_commands(job) if job.level == "workspace" and not given.shell else None,
            "shell": given.shell and str(given.shell.program),
            "check_tool": given.check_tool and str(given.check_tool.folder),
            "rules": job.access.rules,
            "readable": [str(path) for path in job.access.readable],
            "history": str(self.neutral_folder() / f"{job.conversation or uuid.uuid4()}.json"),
            "resumes": bool(job.conversation),
        }
        return ["-E", "-P", "-m", "omc.agents.workers.deep_turn", json.dumps(options)], {}
