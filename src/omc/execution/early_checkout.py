"""Makes the author's checkout while the baseline runs, so that the first turn need not wait for it."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from omc.core.expected_errors import EXPECTED_ERRORS
from omc.execution.context import RunContext
from omc.execution.environments.lookup import setups_of
from omc.execution.environments.spare_packages import leave_packages
from omc.execution.setup import Installer
from omc.toolchains.model import Package


class EarlyCheckout:
    """It only copies stored layers. No command runs there before the run is sure to go on."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._thread: threading.Thread | None = None
        self._made_for: Sequence[Package] | None = None
        spec = context.spec
        self._is_wanted = "author" in spec.roles and not (spec.in_place or spec.subject or spec.members or spec.host)

    def start(self, packages: Sequence[Package]) -> None:
        if self._is_wanted and not self._context.author_checkout.path.exists():
            self._thread = threading.Thread(target=self._make, args=(packages,), name="omc-author-checkout")
            self._thread.start()
        self._is_wanted = False

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def claim(self, packages: Sequence[Package]) -> None:
        """Call this before an author's turn. The checkout stays only if it is whole and has the same setup."""
        self.wait()
        if self._made_for is not None and setups_of(self._made_for) == setups_of(packages):
            self._thread = None
        self.discard()

    def discard(self) -> None:
        """Removes the checkout, unless an author has had it."""
        self._is_wanted = False
        self.wait()
        if self._thread:
            self._thread = None
            leave_packages(self._context.repository, self._context.author_checkout)
            self._context.author_checkout.remove()

    def _make(self, packages: Sequence[Package]) -> None:
        context = self._context
        with suppress(*EXPECTED_ERRORS):  # the turn tries again, and reports it
            commit = context.latest_work()
            context.author_checkout.ensure(commit)
            Installer(context, context.author_checkout).copy_missing(packages, commit)
            self._made_for = packages
