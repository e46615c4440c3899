"""What is detected in C, Ruby, PHP, .NET, Deno and Perl projects, and how their recorded output is read."""

import json

import pytest
from project_samples import Files
from support import DATA, write

from omc.gate.assess import assess
from omc.toolchains import detect, kind_of
from omc.toolchains.failures import failures_in
from omc.toolchains.mixed_files import mixed_file
from omc.toolchains.model import Check, CheckResult
from omc.toolchains.reports import Reports
from omc.toolchains.test_files import is_test_like

PROJECT = "project(calc C)\n"
WITH_TESTS = f"{PROJECT}enable_testing()\nadd_subdirectory(tests)\n"
CMAKE_TESTS = {"tests/CMakeLists.txt": "add_test(NAME a COMMAND a)\n"}
BUILD = "build/omc-cmake"
SOLUTION = 'Project("{1}") = "A", "A\\A.csproj", "{2}"\r\nProject("{1}") = "T", "..\\test\\T\\T.csproj", "{3}"\r\n'
XUNIT = '<PackageReference Include="xunit" /><ProjectReference Include="..\\..\\src\\A\\A.csproj" />'
DOTNET = {"src/A/A.csproj": "", "test/T/T.csproj": XUNIT}
RECORDED = [
    *("ctest", "meson", "minitest", "test-unit", "phpunit", "dotnet"),
    *("deno", "prove", "bats", "ava", "uvu", "node-tap"),
]


def checks(files, touched=()):
    return [check.label for package in detect(Files(files), "", touched) for check in package.checks]


def ctest(options="", source=".", tested=""):
    build = f"cmake -S {source} -B {BUILD}{options} && cmake --build {BUILD}"
    return f"{build} && ctest --test-dir {BUILD}{tested} --output-on-failure"


def composer(*packages, **fields):
    return json.dumps({"require-dev": dict.fromkeys(packages, "*"), **fields})


def test_ctest_is_used_and_not_a_makefile_that_only_runs_a_demo():
    files = {"CMakeLists.txt": WITH_TESTS, **CMAKE_TESTS, "Makefile": "test: demo\n\t./demo\n"}
    assert checks(files, ["tests/a.c", "src/a.c"]) == [ctest()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('option(CALC_BUILD_TESTS "Build (some) tests" OFF)', " -DCALC_BUILD_TESTS=ON"),
        ('OPTION(${PROJECT_NAME}_TEST "")', " -Dcalc_TEST=ON"),
        ('option(ENABLE_UNIT_TESTS "" ${IS_TOP})', " -DENABLE_UNIT_TESTS=ON"),
        ('option(CALC_TESTS "" ON)\noption(CALC_SLOW_TESTS "" OFF)', ""),
        ('option(CALC_NO_TESTS "" OFF)\noption(BUILD_FUZZ_TESTS "" OFF)\n# option(TESTS "" OFF)', ""),
        ("if(ENABLE_TESTS)\nendif()\nif(ENABLE_COVERAGE)\nendif()", " -DENABLE_TESTS=ON"),
        ("set(CALC_TESTS ON)\nif(CALC_TESTS)\nendif()\ninclude(CTest)\nif(BUILD_TESTING)\nendif()", ""),
    ],
)
def test_only_the_option_for_the_ordinary_tests_is_turned_on(options, expected):
    assert checks({"CMakeLists.txt": f"{WITH_TESTS}{options}\n", **CMAKE_TESTS}) == [ctest(expected)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"CMakeLists.txt": PROJECT}, [f"cmake -S . -B {BUILD} && cmake --build {BUILD}"]),
        ({"CMakeLists.txt": WITH_TESTS, **CMAKE_TESTS, "meson.build": "project('a')\ntest('a', a)"}, [ctest()]),
        ({"CMakeLists.txt": WITH_TESTS, **CMAKE_TESTS, "pyproject.toml": 'requires = ["scikit-build-core"]'}, []),
        (
            {
                "CMakeLists.txt": f"{PROJECT}add_subdirectory(test)",
                "test/CMakeLists.txt": "include(CTest)\nadd_test(a)",
            },
            [ctest(tested="/test")],
        ),
        (
            {"CMakeLists.txt": PROJECT, "test/CMakeLists.txt": "project(t)\nenable_testing()\nadd_test(a)"},
            [ctest(source="test")],
        ),
        ({"Gemfile": "gem 'fastlane'"}, []),
        (
            {"Gemfile": "gem 'rubocop'", ".rubocop.yml": "", "spec/a_spec.rb": ""},
            ["bundle exec rspec", "bundle exec rubocop"],
        ),
        ({"Gemfile": "", "Rakefile": "Rake::TestTask.new(:test)", "test/test_a.rb": ""}, ["bundle exec rake test"]),
        ({"Rakefile": "Rake::TestTask.new(:spec)", "spec/a_spec.rb": "require 'minitest'"}, ["rake spec"]),
        (
            {"Gemfile": "", "bin/rails": "", "config/application.rb": "", "test/models/a_test.rb": ""},
            ["bundle exec bin/rails test"],
        ),
        ({"composer.json": composer()}, []),
        ({"composer.json": composer("pestphp/pest"), "phpunit.xml": ""}, ["pest --log-junit vendor/omc-junit.xml"]),
        (
            {"composer.json": composer("phpstan/phpstan", scripts={"test": "tester"}), "phpstan.neon": ""},
            ["composer test", "phpstan analyse"],
        ),
        (
            {"deno.jsonc": '{// tasks\n"tasks": {"test": "deno test",}, "fmt": {}}'},
            ["deno task test", "deno lint", "deno fmt --check"],
        ),
        ({"deno.json": "{}", "package.json": "{}", "a.test.ts": "import 'vitest'"}, []),
        ({**DOTNET, "src/A.sln": SOLUTION}, ["dotnet build A.sln (in src)", "dotnet test A.sln (in src)"]),
        (DOTNET, ["dotnet test test/T/T.csproj"]),
        ({"A.csproj": ""}, ["dotnet build A.csproj"]),
        ({"test/a.bats": "", "test/bats/test/own.bats": ""}, ["bats test"]),
        ({"t/a.t": ""}, ["prove -lr t"]),
    ],
)
def test_detected_checks(files, expected):
    assert checks(files) == expected
    assert checks(files, files) == expected


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("cmake -S . -B build -DCMAKE_BUILD_TYPE=Debug", "build"),
        ("ninja -C build test", "test"),
        ("clang-format --dry-run --Werror a.c", "lint"),
        ("bundle exec rubocop --parallel", "lint"),
        ("php -d memory_limit=1G vendor/bin/phpstan analyse", "type"),
        ("dotnet format --verify-no-changes", "lint"),
        ("deno check main.ts", "type"),
    ],
)
def test_the_kind_of_a_usual_command(command, kind):
    assert kind_of(command) == kind


def test_a_test_in_a_loop_is_put_back_where_it_stands_and_a_new_one_stays():
    old = 'foreach(n a b)\n  add_test(NAME ${n}\n    COMMAND check "(${n}")\nendforeach()\nadd_test(c check)\n'
    added = "add_test(d check)\nset_tests_properties(d PROPERTIES TIMEOUT 5)\n"
    weakened = old.replace("COMMAND check", "COMMAND true") + "set_tests_properties(c PROPERTIES WILL_FAIL ON)"
    assert mixed_file("CMakeLists.txt").put_back(old, added + weakened) == added + old


def read(output, tmp_path):
    return Reports(tmp_path, tmp_path).counts(output, cut=False)


@pytest.mark.parametrize("runner", RECORDED)
def test_a_failed_assertion_is_told_from_a_crash_and_from_a_missing_name(runner, tmp_path):
    output = (DATA / "runner_output" / f"{runner}.txt").read_text("utf-8")
    counts = read(output, tmp_path)
    failures = failures_in(output, counts)
    expected = {"wrong": "assertion", "crashes": "crash", "lacks": "missing"}
    failed = [case for case in counts.cases if case.status == "failed"]
    assert len(failed) == counts.failed > 1 and not counts.unloadable
    for case in failed:
        assert [failures[case.id].kind] == [kind for word, kind in expected.items() if word in case.name.lower()]


def test_what_a_ctest_test_prints_is_not_counted_again(tmp_path):
    output = (
        "Test project /b\n1/2 Test #1: a ....***Failed    0.01 sec\nok 1 - x\nnot ok 2 - y\n1 passed, 1 failed\n"
        "2/2 Test #2: b c ..***Not Run (Disabled)   0.00 sec\n0% tests passed, 1 tests failed out of 1\n"
    )
    assert {case.id: case.status for case in read(output, tmp_path).cases} == {"a": "failed", "b c": "skipped"}


def test_a_minitest_spec_keeps_its_id_when_another_is_added_above_it(tmp_path):
    output = "Calc::add#test_000%d_sums up = 0.00 s = .\n1 runs, 1 assertions, 0 failures, 0 errors, 0 skips\n"
    assert read(output % 1, tmp_path) == read(output % 2, tmp_path)
    assert read(output % 1, tmp_path).cases[0].id == "Calc::add#sums up"


def test_a_tap_file_that_fails_outside_its_tests_could_not_be_loaded(tmp_path):
    output = "TAP version 14\n# Subtest: test/a.js\n    ok 1 - a\nnot ok 1 - test/a.js # time=1ms\n"
    counts = read(output, tmp_path)
    assert (counts.passed, counts.failed, counts.unloadable) == (1, 0, ("test/a.js",))


MULTIPLATFORM = 'plugins { kotlin("multiplatform") }\nkotlin { %s }'


@pytest.mark.parametrize(
    ("scripts", "tasks"),
    [
        ([MULTIPLATFORM % "jvm()", 'plugins { kotlin("jvm") }'], "test jvmTest"),
        (["plugins {\n  alias(libs.plugins.kotlinMultiplatform)\n}\nkotlin { js() }"], "allTests"),
        (['plugins {\n  kotlin("multiplatform") apply false\n  java\n}'], "test"),
    ],
)
def test_gradle_also_runs_the_tests_of_kotlin_multiplatform_modules(scripts, tasks):
    files = {f"m{number}/build.gradle.kts": text for number, text in enumerate(scripts)}
    (command,) = checks(files | {"settings.gradle.kts": ""})
    assert command.startswith(f"gradle {tasks} --")


@pytest.mark.parametrize(
    ("ending", "expected"), [("BUILD SUCCESSFUL", (1, 0, ("a.T.b",))), ("BUILD FAILED", (1, 1, ()))]
)
def test_a_test_that_gradle_tried_again_is_one_flaky_test_if_the_build_succeeded(tmp_path, ending, expected):
    reports = Reports(tmp_path, tmp_path)
    tries = '<testcase name="b" classname="a.T"><failure/></testcase><testcase name="b" classname="a.T"/>'
    write(tmp_path, {"build/test-results/test/TEST-a.T.xml": f"<testsuite>{tries}</testsuite>"})
    counts = reports.counts(f"> Task :test\nT > b FAILED\n2 tests completed, 1 failed\n{ending} in 1s\n", cut=False)
    assert (counts.passed, counts.failed, counts.flaky) == expected


def test_no_excuse_covers_a_module_that_maven_skipped(tmp_path):
    output = (
        "[ERROR] a.T.b -- Time elapsed: 0.1 s <<< FAILURE!\n[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n"
        "[INFO] core ........ FAILURE [  2.253 s]\n[INFO] my app ........ SKIPPED\n[INFO] BUILD FAILURE\n"
    )
    result = CheckResult(exit_code=1, counts=read(output, tmp_path))
    assessment = assess(Check(command="mvn test"), result, result, {"a.T.b"})
    assert not assessment.passed and "my app" in assessment.summary


def test_a_tap_file_whose_tests_follow_in_braces_gives_the_same_ids_whether_it_fails_or_not(tmp_path):
    tests = "    # Subtest: adds\n        %s 1 - should be equal\n    %s 1 - adds # time=1ms\n}\n"
    passing = "ok 1 - test/a.js # time=2ms {\n" + tests % ("ok", "ok")
    failing = "not ok 1 - test/a.js # time=2ms\n  ---\n  exitCode: 1\n  ...\n{\n" + tests % ("not ok", "not ok")
    for output, status in ((passing, "passed"), (failing, "failed")):
        counts = read(output, tmp_path)
        assert [(case.id, case.status) for case in counts.cases] == [("test/a.js > adds", status)]
        assert not counts.unloadable


@pytest.mark.parametrize(
    ("files", "module"),
    [
        (
            {"words/a.go": 'import (\n\t"fmt"\n\tn "example.test/me/calc/number"\n)', "number/a.go": ""},
            "example.test/me/calc",
        ),
        ({"b_test.go": 'package calc_test\nimport "example.test/go-calc"'}, "example.test/go-calc"),
        ({"errors/a.go": 'import "github.com/pkg/errors"'}, "project"),
    ],
)
def test_go_code_without_a_module_gets_one_under_the_path_that_it_imports(files, module):
    (package,) = detect(Files({"a_test.go": "package calc\n", **files}), "", ())
    assert f"go mod init {module} " in package.setup[0].command
    assert package.checks[0].command == "go test -v ./..."


def test_product_code_that_is_only_named_like_a_test():
    product = ["lib/rack/test.rb", "lib/rails/test_help.rb", "cmd/test.go", "src/commands/test.ts"]
    tests = ["test.rb", "test/lib/a/test_b.rb", "lib/a_test.rb", "src/add/test.js", "app/tests.py", "cmd/a_test.go"]
    assert list(filter(is_test_like, product + tests)) == tests
