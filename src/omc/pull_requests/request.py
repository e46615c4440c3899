"""What a caller asks of `omc pr`."""

from dataclasses import dataclass
from os import PathLike

from omc.core.errors import UsageError, refuse_unused
from omc.runs.request import SettingOverrides, flag_for


@dataclass(frozen=True, kw_only=True)
class PublishRequest:
    """Each field is the `omc pr` option of that name."""

    run_id: str | None = None
    cwd: str | PathLike[str] = "."
    remote: str | None = None
    base: str | None = None
    draft: bool = False
    template: str | None = None
    message: str | None = None
    signoff: bool = False
    no_verify: bool = False
    include_local: bool = False
    force: bool = False
    watch: bool = False
    interval: float | None = None
    max_iterations: int | str | None = None
    max_cost: float | str | None = None
    max_time: float | str | None = None

    def __post_init__(self) -> None:
        if self.message is not None and not self.message.strip():
            raise UsageError("--message is empty.")
        if self.interval is not None and not self.interval > 0:
            raise UsageError("--interval must be more than 0 seconds.")
        if not self.watch:
            refuse_unused("`omc pr` without --watch", {flag_for("interval"): self.interval})

    @property
    def limits(self) -> SettingOverrides:
        return SettingOverrides(max_iterations=self.max_iterations, max_cost=self.max_cost, max_time=self.max_time)
