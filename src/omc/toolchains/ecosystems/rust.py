"""Rust: cargo and nextest."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import Commands, EnvChanges, FailureSigns, Files, InlineTests, MixedFile, Runner, Toolchain
from omc.toolchains.ecosystems import rust_selection
from omc.toolchains.folder import Detected, Folder, strings, table
from omc.toolchains.languages.rust import RUST
from omc.toolchains.mixed_files import put_back_blocks
from omc.toolchains.model import CaseStatus, CheckInputs, Package, Tree
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import (
    ParsedCase,
)
from omc.toolchains.output.runners import STATUS, SummaryReader, matching
from omc.toolchains.output.text import RunText, line_pattern
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder

_OPTIONS = (
    "-[pD] --(package|workspace|all|all-targets|all-features|features|lib|bins|tests?|doc|release|locked|offline)"
    " --(no-fail-fast|nocapture|exact|check)"
)
RUST_TEST_MODULE = re.compile(
    r"^#\[cfg\(test\)\](?:\s*+#\[.*\]){0,20}+\s*+(?:pub )?mod \w+ \{\r?\n(?:.*\n)*?(?:\}[ \t\r]*(?:\n|\Z)|\Z)", re.M
)
RUST_TEST = re.compile(r"^( *)#\[(?:\w+::)?test\b[^{]*+(?:\{[^\n]*\}$|.*?(?:^\1\}|\Z))", re.M | re.S)
RUST_DOC_ASSERTION = re.compile(r"^ *//[/!] .*\bassert.*", re.M)
RUST_FILE = re.compile(r"(?:.*/)?src/(.+?)(?:/mod)?\.rs")
_NEXTEST_CLOSING = r" +Summary \[[ \d.]+s\] [\d/]+ tests? run: (.*)"


def _cargo_cases(run: RunText) -> Iterator[ParsedCase]:
    """The tests of one test binary, or one crate's doc-tests. `cargo test -q` names only the failed ones."""
    binaries = line_pattern(r" +Running (?:unittests )?(\S+) \(.*/([^/\n]+)-\w+\)| +Doc-tests (\S+)").findall(run.body)
    file, crate, documented = binaries[-1] if binaries else ("", "", "")
    found = dict(line_pattern(r"test (.+?) \.\.\. (?:(ok|FAILED|ignored)\b)?.*").findall(run.body))
    for block in line_pattern(r"failures:((?:\n    .+)+)").findall(run.body)[-1:]:
        found = {title.removesuffix(" - should panic"): word for title, word in found.items()}
        found |= dict.fromkeys(block.split("\n    ")[1:], "FAILED")
    # Tests finish in any order, and two doc-tests of one item differ only in their line.
    for title in sorted(found, key=lambda title: (len(title), title)):
        path = re.sub(r" ?\(line \d+\).*| - should panic$", "", title)
        source, _, item = path.rpartition(" - ")
        status = STATUS[found[title].lower() or "ok"]
        test_id = " ".join(filter(None, [crate or documented, file, path]))
        yield ParsedCase(test_id, item.rpartition("::")[2], status, source or file)


def _nextest_case(binary: str, title: str, status: CaseStatus) -> ParsedCase:
    return ParsedCase(f"{binary} {title}", title.rpartition("::")[2], status)


def _private_registries(credentials: str) -> str:
    """Leaves out the [registry] table, whose token publishes crates and is needed for no download."""
    tables = re.findall(r"^\[registries\b.*(?:\n(?!\[).*)*", credentials, re.MULTILINE)
    return "\n".join(tables) + "\n" if tables else ""


CARGO_TEST = OutputFormat(
    "cargo",
    SummaryReader(
        r"test result: \w+\. (.*)|error: could not compile `\S+` \((?:test \S+|lib test|bin \S+ test)\).*",
        listed=_cargo_cases,
        unloadable=r"error: could not compile (`\S+` \([^)\n]+\)).*",
    ),
)
NEXTEST = OutputFormat(
    "nextest",
    SummaryReader(
        _NEXTEST_CLOSING,
        listed=matching(
            r" +(?:TRY \d+ )?(?P<mark>PASS|LEAK|FAIL|TIMEOUT|SIGSEGV|SIGABRT|SKIP) \[[ \d.s]+\]"
            r" (?:\([^)\n]*\) )?(?P<scope>\S+) +(?P<title>\S+)",
            _nextest_case,
        ),
    ),
    echoes=(r" +Starting \d+ tests? across .*", _NEXTEST_CLOSING),
    wrote_report=junit.has_title("nextest"),
)


class Rust(Toolchain):
    names = ("cargo",)
    manifests = ("Cargo.toml",)
    languages = (RUST,)
    commands = Commands(
        runners=(
            Runner("test", r"cargo (test|nextest run)", _OPTIONS),
            Runner("lint", r"cargo (clippy|fmt( --all)?( --)? --check)", _OPTIONS),
            Runner("type", r"cargo check", _OPTIONS),
            Runner("build", r"cargo build", _OPTIONS),
        ),
        usual_runners=("cargo test",),
        usual_installers=("cargo add",),
    )
    output_formats = (CARGO_TEST, NEXTEST)
    failure_signs = FailureSigns(
        missing=(r"^error(\[E\d+\]|: could not compile)", r"^not (yet )?implemented", r"^Couldn't compile the test"),
        assertion=(r"^ *assertion (`.*` )?failed", r"test did not panic as expected|did not contain expected string"),
        crash=(
            r"^ *(called `\w+::unwrap\(\)`|index out of bounds|attempt to |range (start|end) index|byte index)",
            r"^ *internal error: entered unreachable|has overflowed its stack",
        ),
    )
    files = Files(
        tests="**/tests/*.rs",
        runner_settings="**/.cargo/config* **/.config/nextest.toml clippy.toml",
        mixed=(MixedFile("*.rs", "test", put_back_blocks(RUST_TEST_MODULE)),),
        loaded_suffixes=(".rs",),
        build_folders=("target",),
    )
    sandbox = SandboxNeeds(
        installations=(".rustup", ".cargo/bin", ".cargo/env"),
        caches={"cargo": (".cargo/registry", ".cargo/git")},
        # The last two are cargo's locks on its caches.
        optional_caches=(".cache/sccache", ".cargo/.package-cache", ".cargo/.package-cache-mutate"),
        moved_by={"CARGO_HOME": ".cargo"},
        # cargo builds everything again when its home has another path, which in the user's checkout costs them too.
        home_variables=("CARGO_HOME",),
        code_variables=("RUSTUP_HOME", "CARGO_HTTP_CAINFO"),
        settings_files=(".cargo/config.toml", ".cargo/config"),
        credential_files=(".cargo/credentials.toml", ".cargo/credentials"),
        credential_filters={".cargo/credentials.toml": _private_registries, ".cargo/credentials": _private_registries},
        registry_variables=("CARGO_REGISTRIES_.+",),
    )

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has("Cargo.toml"):
            return None
        root = next((above for above in folder.with_parents if "workspace" in above.toml("Cargo.toml")), folder)
        excluded = strings(table(root.toml("Cargo.toml"), "workspace").get("exclude"))
        if any(root.includes(above, excluded) for above in folder.with_parents):
            root = folder
        scope = " --workspace" if "workspace" in root.toml("Cargo.toml") else ""
        package = Package(
            toolchain="cargo",
            cwd=root.path,
            checks=root.checks([("test", f"cargo test{scope} --no-fail-fast")]),
            installers=("cargo add", "cargo fetch"),
            caches=("~/.cargo/registry", "~/.cargo/git"),
            keeps=(root.join("target"),),
        )
        return Detected(package)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        if where.is_in_workspace:
            return {}
        # A variable or a setting may send the build to a folder that other checkouts use too. These beat both.
        roots = {Path(package.cwd) for package in where.packages if package.toolchain == "cargo"}
        root = next((folder for folder in where.cwd_and_parents if folder in roots), Path(where.cwd))
        return dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(where.checkout / root / "target"))

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        return {"NEXTEST_STATUS_LEVEL": env.get("NEXTEST_STATUS_LEVEL", "skip")}

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return rust_selection.selecting_command(command, wanted)

    def test_id_prefixes(self, path: str, test: str) -> Iterator[str]:
        if match := RUST_FILE.fullmatch(path):
            yield match[1].replace("/", "::")

    def inline_tests(self, base: Tree, used: CheckInputs) -> InlineTests:
        return InlineTests((".rs",), tests=(RUST_TEST, RUST_DOC_ASSERTION))

    def logins_in_checks(self, env: Mapping[str, str], read_home_file: Callable[[str], str]) -> Sequence[str]:
        return (".cargo/", "CARGO_REGISTRIES_")
