"""The settings of language servers and of other MCP servers."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, PlainSerializer, model_validator

from omc.config.section import Section, Text, Texts

# Any value may be a key, so none goes into what is stored with a run.
Variables = Annotated[dict[str, str], PlainSerializer(lambda values: dict.fromkeys(values, "[hidden]"))]


class LanguageServer(Section):
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """The program and its arguments. It speaks the protocol on stdio."""
    extensions: Texts = []
    """The endings of the files that it serves."""
    env: Variables = {}
    """Variables for it."""
    initialization: dict[str, Any] = {}
    """Its initialization options."""
    disabled: bool = False
    """Switches it off."""


class McpServer(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: Text | None = None
    """The program of a server on stdio."""
    args: list[str] = []
    """Its arguments."""
    env: Variables = {}
    """Variables for it. Here and in the other fields, ${NAME} is taken from the environment."""
    url: Text | None = None
    """The URL of a server on HTTP."""
    headers: Variables = {}
    """Headers to send to it."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> "McpServer":
        if bool(self.command) == bool(self.url):
            raise ValueError("should have either a command or a url")
        return self
