"""Describes how to read one test runner."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from omc.toolchains.output.junit import read_cases
from omc.toolchains.output.results import RunnerResult


@dataclass(frozen=True)
class OutputFormat:
    """How to read what one test runner prints, and the JUnit XML that it writes."""

    name: str
    read_text: Callable[[str, bool], list[RunnerResult]]
    """Takes a check's output and whether its middle was cut out, and gives a result for each run of this runner.

    It sees the output of every check, so it must find nothing in another runner's. A `SummaryReader` does for most.
    """
    echoes: tuple[str, str] | None = None
    """Patterns for the two lines between which it shows what its tests printed. That part is hidden from other
    formats, since it may look like the output of another runner."""
    wrote_report: Callable[[Element], bool] = lambda root: False
    """Recognises its JUnit XML, so that the same tests are not counted from both the report and the text."""
    read_report: Callable[[list[Element]], RunnerResult] = read_cases
    """Reads the `testcase` elements of its JUnit XML."""
    requested_report: str = ""
    """A glob for the files in `scratch` that `Toolchain.reporting_environment` tells it to write."""
    read_own_report: Callable[[Path], RunnerResult | None] | None = None
    """Reads a requested report that is not JUnit XML. It gives None for a file that is not usable."""
    report_is_complete: bool = False
    """Whether its report counts even where the text gives more tests, or names files that could not be loaded."""
    revise: Callable[[RunnerResult, str], RunnerResult] = lambda result, output: result
    """Corrects the sum of its text or reports by what the whole output says of the build."""
