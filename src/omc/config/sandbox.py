"""The settings of the sandbox."""

from omc.config.section import Section, Texts


class Sandbox(Section):
    enabled: bool = True
    """Whether checks, setup and the agent's shell run in an OS sandbox. If not, the agent gets a list of commands."""
    allowed_domains: Texts = []
    """If set, the only hosts that an author's commands may reach, in the agent's own sandbox. Checks reach any."""
    allow_write: Texts = []
    """More folders that commands in the sandbox may write."""
    allow_read: Texts = []
    """More files and folders that commands in the sandbox may read."""
    pass_env: Texts = []
    """Variables that commands in the sandbox get although they look secret, by name or by a glob such as AWS_*."""
