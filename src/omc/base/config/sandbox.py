"""The settings of the sandbox."""

from omc.base.config.section import Section, Texts


class Sandbox(Section):
    enabled: bool = True
    """Whether the workspace level gives the agent a shell in its OS sandbox, or only a list of commands."""
    allowed_domains: Texts = []
    """Hosts that commands in the sandbox may reach."""
    allow_write: Texts = []
    """More folders that commands in the sandbox may write."""
