"""Maven and Gradle. A module is checked from the root of its build, which knows the modules that it needs."""

import re

from omc.toolchains.folder import Folder, Found
from omc.toolchains.model import Package

_GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_FILES = ("build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS)


def detect_maven(folder: Folder) -> Found | None:
    if not folder.has("pom.xml"):
        return None
    root = folder
    for above in folder.lineage[1:]:
        if above.includes(root, re.findall(r"<module>\s*([^<\s]+)", above.read("pom.xml"))):
            root = above
    # `target` is not kept: Maven would still run the compiled class of a deleted test.
    checks = root.checks([("test", f"{'./mvnw' if root.has('mvnw') else 'mvn'} -B test --fail-at-end")])
    return Found(Package(toolchain="maven", cwd=root.path, checks=checks, caches=("~/.m2",)))


def detect_gradle(folder: Folder) -> Found | None:
    if not folder.has(*GRADLE_FILES):
        return None
    root = next((above for above in folder.lineage if above.has(*_GRADLE_SETTINGS)), folder)
    gradle = "./gradlew" if root.has("gradlew") else "gradle"
    checks = root.checks([("test", f"{gradle} test --rerun-tasks --continue --no-daemon --console=plain")])
    keeps = (root.join(".gradle"),)
    return Found(Package(toolchain="gradle", cwd=root.path, checks=checks, caches=("~/.gradle",), keeps=keeps))
