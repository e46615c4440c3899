"""What every toolchain must do. A new one gets a row in SAMPLES. The example plug-in is held to the same rules."""

import os
import re
import sys
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePosixPath

import ecosystem_samples as samples
import pytest
from project_samples import Files
from support import DATA, write

from omc.config.sandbox import Sandbox
from omc.core.errors import UsageError
from omc.core.registry import Registry
from omc.sandbox import Request, variables
from omc.sandbox.policy import Access, policy_for
from omc.toolchains import detect, environment, is_known_runner, kind_of, runner_of, table
from omc.toolchains.check_inputs import check_inputs
from omc.toolchains.mixed_files import mixed_file
from omc.toolchains.model import Check, Package
from omc.toolchains.reports import Reports, read_text
from omc.toolchains.sandbox_needs import logins_in_checks, sandbox_needs
from omc.toolchains.test_files import classifier


@dataclass
class Sample:
    project: dict[str, str]
    """The files of a small project."""
    check: str
    """The test command to find in it."""
    parts: dict[str, str | None]
    """Paths, and whether each is a "test", "data", a "runner" file or (None) the product."""
    outputs: dict[str, tuple[str, tuple[int, int, int]]] = field(default_factory=dict)
    """For each output format: what the runner printed, and how many tests passed, failed and were skipped."""
    mixed: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each kind of mixed file: an old text, and a new one in which the tests or settings are weaker."""
    logins_in_checks: tuple[str, ...] = ()
    """The credential files that its checks get, since it downloads while it builds."""


def captured(name):
    return (DATA / "runner_output" / f"{name}.txt").read_text("utf-8")


RUST_TESTS = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn b() { assert!(%s); }\n}\n"
SAMPLES = {
    "python": Sample(
        {"pyproject.toml": '[project]\nname = "a"\n', "tests/test_a.py": "def test_a(): pass\n"},
        "pytest",
        {"tests/test_a.py": "test", "conftest.py": "runner", "src/pytest.py": "runner", "src/a.py": None},
        outputs={
            "pytest": ("FAILED t.py::test_b - no\n=== 1 failed, 2 passed, 1 skipped in 0.10s ===\n", (2, 1, 1)),
            "unittest": ("FAIL: test_b (t.A.test_b)\nRan 3 tests in 0.001s\n\nFAILED (failures=1)\n", (2, 1, 0)),
        },
        mixed={
            "pyproject.toml": ("[tool.mypy]\nstrict = true\n", "[tool.mypy]\nstrict = false\n"),
            "setup.cfg": ("[flake8]\nselect = E,F\n", "[flake8]\nselect = E\n"),
        },
    ),
    "node": Sample(
        {"package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}'},
        "npm test",
        {"__tests__/a.js": "test", "__snapshots__/a": "data", "jest.config.js": "runner", "src/a.js": None},
        outputs={
            "node": (captured("node-spec"), (7, 1, 3)),
            "jest": (captured("jest"), (5, 1, 2)),
            "vitest": (captured("vitest"), (5, 1, 2)),
            "mocha": (captured("mocha"), (5, 1, 1)),
            "bun": (captured("bun"), (5, 1, 2)),
            "ava": (captured("ava"), (1, 3, 1)),
            "uvu": (captured("uvu"), (1, 3, 1)),
        },
        mixed={"package.json": ('{"scripts": {"test": "jest"}}', '{"scripts": {"test": "true"}}')},
    ),
    "go": Sample(
        {"go.mod": "module a\n", "a_test.go": "package a\n"},
        "go test -v ./...",
        {"a_test.go": "test", ".golangci.yml": "runner", "a.go": None},
        outputs={"go": (captured("go-verbose"), (3, 2, 1))},
    ),
    "rust": Sample(
        {"Cargo.toml": '[package]\nname = "a"\n'},
        "cargo test --no-fail-fast",
        {"tests/api.rs": "test", ".cargo/config.toml": "runner", "src/lib.rs": None},
        outputs={"cargo": (captured("cargo"), (5, 1, 1)), "nextest": (captured("nextest"), (3, 1, 1))},
        mixed={"lib.rs": (RUST_TESTS % "a()", RUST_TESTS % "true")},
        logins_in_checks=(".cargo/credentials.toml", ".cargo/credentials"),
    ),
    "maven": Sample(
        {"pom.xml": "<project/>"},
        "mvn -B test --fail-at-end -Dmaven.test.failure.ignore=true",
        {"src/test/java/ATest.java": "test", ".mvn/maven.config": "runner", "src/main/java/A.java": None},
        outputs={"maven": (captured("maven"), (1, 1, 1))},
        logins_in_checks=(".m2/settings.xml", ".m2/settings-security.xml"),
    ),
    "gradle": Sample(
        {"build.gradle": "", "gradlew": ""},
        "./gradlew test --rerun-tasks --continue --no-daemon --console=plain",
        {"src/test/kotlin/ATest.kt": "test", "junit-platform.properties": "runner", "src/main/kotlin/A.kt": None},
        outputs={"gradle": (captured("gradle"), (1, 1, 1))},
        logins_in_checks=(".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/init.d"),
    ),
    "make": Sample({"Makefile": "test:\n\t./a\n"}, "make test", {"Makefile": "runner", "test": "runner", "a.c": None}),
    "just": Sample({"justfile": "test:\n  ./a\n"}, "just test", {"justfile": "runner", "a.c": None}),
    "cmake": Sample(
        samples.CMAKE,
        "cmake -S . -B build/omc-cmake -DCALC_BUILD_TESTS=ON && cmake --build build/omc-cmake"
        " && ctest --test-dir build/omc-cmake --output-on-failure",
        {"tests/check.c": "data", "src/calc_tests.cpp": "test", "CTestCustom.cmake": "runner", "calc.c": None},
        outputs={"ctest": (captured("ctest"), (1, 3, 1))},
        mixed={"CMakeLists.txt": ("add_test(NAME a COMMAND check)\n", "add_test(NAME a COMMAND true)\n")},
    ),
    "meson": Sample(
        samples.MESON,
        "meson setup build/omc-meson && meson compile -C build/omc-meson"
        " && meson test -C build/omc-meson --print-errorlogs",
        {"tests/check.c": "data", "calc.c": None},
        outputs={"meson": (captured("meson"), (1, 2, 1))},
        mixed={"meson.build": ("test('a', check)\n", "test('a', check,\n  should_fail: true)\n")},
    ),
    "ruby": Sample(
        samples.RSPEC,
        "bundle exec rspec",
        {"spec/a_spec.rb": "test", "spec/spec_helper.rb": "runner", ".rspec": "runner", "lib/a/test/jar.rb": None},
        outputs={name: (captured(name), (1, 3, 1)) for name in ("minitest", "test-unit", "rspec")},
    ),
    "php": Sample(
        samples.PHPUNIT,
        "phpunit --log-junit vendor/omc-junit.xml",
        {"tests/ATest.php": "test", "phpunit.xml.dist": "runner", "src/A.php": None},
        outputs={"phpunit": (captured("phpunit"), (1, 3, 1))},
        mixed={"composer.json": ('{"scripts": {"test": "phpunit"}}', '{"scripts": {"test": "true"}}')},
    ),
    "dotnet": Sample(
        {"A.sln": 'Project("{1}") = "A.Tests", "A.Tests\\A.Tests.csproj", "{2}"', "A.Tests/A.Tests.csproj": ""},
        "dotnet test A.sln",
        {"A.Tests/CalcTests.cs": "test", "A.Tests/Helper.cs": "data", "a.runsettings": "runner", "A/Calc.cs": None},
        outputs={"dotnet": (captured("dotnet"), (1, 3, 1))},
    ),
    "deno": Sample(
        samples.DENO,
        "deno test --allow-all",
        {"calc_test.ts": "test", "deno.json": "runner", "calc.ts": None},
        outputs={"deno": (captured("deno"), (1, 3, 1))},
    ),
    "perl": Sample(
        samples.PROVE | {"cpanfile": ""},
        "prove -lr t",
        {"t/adds.t": "test", "t/lib/Helper.pm": "data", ".proverc": "runner", "lib/Calc.pm": None},
        outputs={"prove": (captured("prove"), (1, 3, 1))},
    ),
    "bats": Sample(samples.BATS, "bats test", {"test/calc.bats": "test", "calc.sh": None}),
    "other": Sample({}, "mix test", {"test/a_test.exs": "test", "lib/a.ex": None}),
    "quiz": Sample(
        {"quiz.toml": 'setup = "true"\n', "sum.quiz": "true\n"},
        "sh run-quiz",
        {"sum.quiz": "test", "quiz.toml": "runner", "sum.sh": None},
        outputs={"quiz": ("[pass] a.quiz\n[fail] b.quiz\nquiz over: 1 passed, 1 failed!\n", (1, 1, 0))},
    ),
}
BUILT_IN = table.TOOLCHAINS.built_in
each_toolchain = pytest.mark.parametrize("name", [*BUILT_IN, "quiz"])
each_that_detects = pytest.mark.parametrize("name", [name for name, sample in SAMPLES.items() if sample.project])


def use_table(patch, rows):
    patch.setattr(table, "TOOLCHAINS", Registry("toolchain", rows))
    forget_the_table()


def forget_the_table():
    """Clears everything that was worked out from the table and cached."""
    for name, module in list(sys.modules.items()):
        if name.startswith("omc.toolchains"):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


@pytest.fixture(scope="module", autouse=True)
def with_the_example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(DATA / "example_plugin")
        use_table(patch, {**BUILT_IN, "quiz": "omc_example.toolchain:Quiz"})
        yield
    forget_the_table()


def toolchain(name):
    return table.TOOLCHAINS.load(name)()


def packages_of(name, folder=""):
    files = {str(PurePosixPath(folder, path)): text for path, text in SAMPLES[name].project.items()}
    return detect(Files(files), folder, ())


def test_no_two_toolchains_use_the_same_name():
    names = [name for each in table.all_toolchains() for name in each.names]
    formats = [output.name for each in table.all_toolchains() for output in each.output_formats]
    assert len(names) == len(set(names))
    assert len(formats) == len(set(formats))


def test_something_that_is_no_toolchain_is_refused_by_name():
    with pytest.MonkeyPatch.context() as patch:
        use_table(patch, {"odd": "pathlib:Path"})
        with pytest.raises(UsageError, match="toolchain odd must be a subclass"):
            table.all_toolchains()


@each_toolchain
def test_the_sample_covers_all_that_the_toolchain_declares(name):
    sample, declared = SAMPLES[name], toolchain(name)
    assert bool(sample.project) == bool(declared.names)
    assert set(sample.outputs) == {output.name for output in declared.output_formats}
    assert {mixed_file(path) for path in sample.mixed} == set(declared.files.mixed)


@each_that_detects
@pytest.mark.parametrize("folder", ["", "apps/my app"])
def test_it_alone_finds_its_package_in_any_folder(name, folder):
    (package,) = packages_of(name, folder)
    assert package.toolchain in toolchain(name).names
    assert Check(command=SAMPLES[name].check, cwd=folder) in package.checks
    assert {package.cwd, *(step.cwd for step in (*package.setup, *package.checks))} == {folder}
    paths = [*package.keeps, *(path for setup in package.setup for path in setup.inputs)]
    assert all(PurePosixPath(path).is_relative_to(folder) for path in paths)
    assert Package.from_json(package.to_json()) == package


@each_that_detects
def test_a_malformed_manifest_raises_nothing(name):
    texts = ["", "[[{\0", "[1]", "workspace = 1\ntool = 2\nproject = 3\nsetup = 4"]
    for manifest, text in product(toolchain(name).manifests, texts):
        packages = detect(Files({**SAMPLES[name].project, manifest: text}), "", ())
        assert {package.toolchain for package in packages} <= set(toolchain(name).names)


@each_toolchain
def test_its_own_checks_need_no_approval_and_an_agent_may_run_them(name):
    detected = [check for package in packages_of(name) for check in package.checks]
    usual = toolchain(name).commands.usual_runners
    for check in [*detected, *(Check(command=command) for command in (SAMPLES[name].check, *usual))]:
        assert all(map(is_known_runner, check.command.split(" && ")))
        assert kind_of(check.command) == check.kind
        assert any(check.command.startswith(prefix) for prefix in runner_of(check.command))


@each_toolchain
def test_anything_beyond_a_plain_runner_needs_approval(name):
    additions = ["; id", " && id", " $(id)", " > out", " /etc/hosts", " ../up", " --exec=id"]
    commands = SAMPLES[name].check.split(" && ")
    assert not [command + more for command in commands for more in additions if is_known_runner(command + more)]


@each_toolchain
def test_its_messages_for_a_missing_name_capture_that_name(name):
    assert all(re.compile(pattern).groups == 1 for pattern in toolchain(name).commands.not_found)


@each_toolchain
def test_each_runners_output_is_counted_and_by_its_own_format_alone(name, tmp_path):
    for runner, (output, expected) in SAMPLES[name].outputs.items():
        assert list(read_text(output, cut=False)) == [runner]
        counts = Reports(tmp_path, tmp_path).counts(output, cut=False)
        assert (counts.passed, counts.failed, counts.skipped) == expected


@each_toolchain
def test_its_formats_find_nothing_in_other_text(name):
    for output in toolchain(name).output_formats:
        assert not output.read_text("\nBuilding...\nAll 3 files are fine.\n", False)


@each_toolchain
def test_files_are_told_apart(name):
    sample = SAMPLES[name]
    base = Files(sample.project)
    classify = classifier(base, check_inputs(base, [Check(command=sample.check)], ""), [])
    assert {path: classify(path, path not in base.files) for path in sample.parts} == sample.parts


@each_toolchain
def test_the_weakened_part_of_a_mixed_file_is_put_back(name):
    for path, (old, new) in SAMPLES[name].mixed.items():
        put_back = mixed_file(path).put_back
        assert put_back(old, old) == old
        restored = put_back(old, new)
        assert restored != new
        assert put_back(old, restored) == restored


@each_toolchain
def test_the_environment_keeps_the_users_variables_and_makes_no_file(name, tmp_path):
    checkout, workspace = tmp_path / "checkout", tmp_path / "workspace"
    env = environment(packages_of(name), "", checkout, workspace, {"PATH": f"{workspace}/bin:/usr/bin", "MINE": "1"})
    path = env["PATH"].split(os.pathsep)
    assert env["MINE"] == "1"
    assert path.index(f"{checkout}/bin") < path.index("/usr/bin")
    assert not list(tmp_path.iterdir())


@each_toolchain
def test_its_sandbox_needs_are_inside_the_home_folder_and_open_no_login(name):
    needs = toolchain(name).sandbox
    opened = [PurePosixPath(path.removesuffix("/*")) for path in (*needs.installations, *needs.all_caches)]
    for path in (*opened, *map(PurePosixPath, needs.registry_files)):
        assert path.parts and not path.is_absolute() and ".." not in path.parts
    for login in map(PurePosixPath, sandbox_needs().registry_files):
        assert not any(login.is_relative_to(path) for path in opened)
    assert set(needs.caches) <= set(toolchain(name).names)
    assert set(needs.home_variables) <= set(needs.moved_by)
    assert set(needs.credential_filters) <= set(needs.credential_files)


def request_for(name, tmp_path, installs):
    packages, project = packages_of(name), tmp_path / "project"
    project.mkdir(exist_ok=True)
    env = {"NODE_AUTH_TOKEN": "x" * 30, "PIP_INDEX_URL": "https://index.test"}
    return Request(
        Sandbox(),
        env,
        project,
        project,
        project / ".git",
        tmp_path / "private",
        sandbox_needs(),
        toolchains={package.toolchain for package in packages},
        installs=installs,
        logins_in_checks=logins_in_checks(packages, env),
    )


@each_toolchain
def test_setup_gets_all_logins_and_a_check_only_those_that_it_must_have(name, tmp_path, home):
    logins = sandbox_needs().credential_files
    write(home, dict.fromkeys(logins, "[registries.mine]\n"))
    write(home, {".netrc": "machine index.test login ann password x\n"})

    def given(request):
        policy = policy_for(request)
        return {login for login in logins if login in policy.copies or policy.is_visible(home.resolve() / login)}

    setup, check = request_for(name, tmp_path, installs=True), request_for(name, tmp_path, installs=False)
    assert given(setup) == set(logins)
    assert given(check) == set(SAMPLES[name].logins_in_checks)
    assert "NODE_AUTH_TOKEN" in variables.without_secrets(setup)
    assert "NODE_AUTH_TOKEN" not in variables.without_secrets(check)


@each_toolchain
def test_a_check_can_write_its_caches(name, tmp_path, home):
    caches = [home / cache for cache in toolchain(name).sandbox.all_caches]
    for cache in caches:
        cache.mkdir(parents=True)
    policy = policy_for(request_for(name, tmp_path, installs=False))
    assert all(policy.access(cache.resolve()) is Access.WRITE for cache in caches)
    assert policy.access(home.resolve()) is Access.HIDDEN
