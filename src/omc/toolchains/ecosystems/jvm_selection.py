"""Tells Maven and Gradle which test classes to run. Reports may show a method under another name, but not a class."""

import re
from collections.abc import Sequence

from omc.toolchains.wanted_tests import WantedTests, after_program

JVM_FILE = re.compile(r"(?:.*/)?src/\w+/(?:java|kotlin|scala|groovy)/(.+)\.\w+")
_CLASS = re.compile(r"(\w+\.)*\w+", re.ASCII)
_MAVEN_OPTIONS = (
    *("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"),
    *(f"-D{plugin}.skip=true" for plugin in ("jacoco", "checkstyle", "spotbugs", "pmd", "spotless.check")),
)
_GRADLE_SCRIPT = """allprojects {{
    tasks.withType(Test).all {{ task ->
        task.filter.failOnNoMatchingTests = false
        {classes}.each {{ name -> task.filter.includeTestsMatching(name + '*') }}
        task.outputs.upToDateWhen {{ false }}
    }}
    def needless = /jacoco.*(Report|Verification)|(checkstyle|pmd|spotbugs).*/
    tasks.matching {{ it.name ==~ needless }}.all {{ enabled = false }}
}}
"""


def maven_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    classes = _classes(wanted)
    if after_program(command, "mvnw?") is None or not classes or any(word.startswith("-Dtest=") for word in command):
        return None
    if any(re.search(r"\.IT[A-Z]\w*$|IT(Case)?$", f".{name}") for name in classes):
        return None  # surefire would run it, without what failsafe starts for it
    patterns = ",".join(f"{name.replace('.', '/')}{nested}" for name in classes for nested in ("", "$*"))
    return [*command, f"-Dtest={patterns}", *_MAVEN_OPTIONS]


def gradle_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    """Uses a script, since `--tests` fails in each project of the build that has no such test."""
    classes = _classes(wanted)
    if after_program(command, "gradlew?") is None or not classes:
        return None
    script = wanted.scratch / "selection.gradle"
    script.write_text(_GRADLE_SCRIPT.format(classes=classes))
    return [*(word for word in command if word != "--rerun-tasks"), "--init-script", str(script)]


def _classes(wanted: WantedTests) -> list[str]:
    """The full names of the outermost classes with the wanted tests. Empty if one is not known, or is no plain name."""
    if wanted.cases:
        paths = [case.file.removesuffix(".java") if case.file.endswith(".java") else "" for case in wanted.cases]
    else:
        paths = [match[1] if (match := JVM_FILE.fullmatch(str(file))) else "" for file in wanted.files]
    classes = sorted({path.replace("/", ".") for path in paths})
    return classes if all(map(_CLASS.fullmatch, classes)) else []
