"""The settings of memory. They hold no secret, so hooks may keep a copy."""

from typing import Annotated, Literal

from pydantic import Field

from omc.config.section import Section, Text


class Embedding(Section):
    provider: Literal["none", "local", "custom", "zhipu", "openrouter"] = "none"
    """local runs a small model on this machine; custom is any OpenAI-compatible endpoint."""
    model: Text | None = None
    """The model, if not the provider's usual one."""
    base_url: Annotated[str, Field(pattern=r"^https?://[^@?#\s]+$")] | None = None
    """What comes before /embeddings. If left out, custom takes EMBEDDING_API_BASE."""
    api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    """The variable that holds the key."""


class MemorySettings(Section):
    default_read_scope: Literal["project", "global", "all"] = "all"
    """Where notes are looked for."""
    default_write_scope: Literal["project", "global", "auto"] = "auto"
    """Where notes are saved. auto is the project, if there is one."""
    auto_save_threshold: Annotated[int, Field(ge=0, le=100)] = 75
    """The percentage of the context at which a summary is saved. 0 saves none then."""
    embedding: Embedding = Embedding()
    """The model that adds meaning to the search by keywords."""
