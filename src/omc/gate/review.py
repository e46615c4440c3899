"""A reviewer's answer. It is lenient about form, so that no objection is lost to a missing field.

The classes have no docstrings, since those would become a part of the schema that reviewers are sent.
"""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationError

from omc.core.errors import UsageError
from omc.core.globs import matcher
from omc.core.record import Record
from omc.engine.finding_list import has_blocker
from omc.engine.result import Finding, Lowered, NoNewTest

NoneAsEmpty = BeforeValidator(lambda value: value or ())


class Justification(Record):
    path: str = Field(description="A file, or a glob.")
    reason: str = Field(default="", description="What in the goal calls for this change.")

    def covers(self, path: str) -> bool:
        if self.path.startswith("/") and self.path.endswith(f"/{path}"):
            return True  # as the reviewer's tools showed it
        with suppress(UsageError):
            return self.path == path or matcher([self.path])(path)
        return False


def _if_filled_in(value: object) -> NoNewTest | None:
    """A model may leave the form's placeholders in, or give a kind with no reason. That excuses nothing."""
    with suppress(ValidationError):
        given = NoNewTest.model_validate(value)
        return given if given.reason.strip() else None
    return None


def _if_a_number(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() and len(str(value)) < 10 else None


class RaisedFinding(Finding):
    repeats: Annotated[int | None, BeforeValidator(_if_a_number)] = Field(
        default=None, description="The number of the earlier finding that this one is, if any."
    )


class Review(Record):
    verdict: Annotated[Literal["approve", "revise"], Lowered]
    findings: Annotated[tuple[RaisedFinding, ...], NoneAsEmpty] = ()
    justified_test_changes: Annotated[tuple[Justification, ...], NoneAsEmpty] = ()
    no_new_test: Annotated[NoNewTest | None, BeforeValidator(_if_filled_in)] = None
    checks_to_mend: Annotated[tuple[str, ...], NoneAsEmpty] = Field(
        default=(), description="Of the commands that failed at the start, those that the goal asks to make pass."
    )

    @property
    def approves(self) -> bool:
        return self.verdict == "approve" and not has_blocker(self.findings)

    def justification(self, path: str) -> str | None:
        given = (entry for entry in self.justified_test_changes if entry.reason.strip())
        return next((entry.reason for entry in given if entry.covers(path)), None)
