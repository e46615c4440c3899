"""How a running run talks to whoever started it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from omc.engine.result import Event
from omc.execution.context import RunContext
from omc.execution.tasks import TaskRunner


@dataclass(frozen=True)
class Caller:
    """The callbacks and the stop flag of whoever is waiting for the run."""

    on_event: Callable[[Event], None] | None = None
    confirm: Callable[[str], bool] | None = None
    """Asks the user a yes-or-no question. None if nobody can be asked."""
    tasks: Callable[[RunContext], TaskRunner] | None = None
    """Makes the runner of a team's tasks, if they are not done on this machine."""
    is_detached: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    """Set it to cancel the run."""
