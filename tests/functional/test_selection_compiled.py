"""Narrows the real go, cargo, nextest, Maven and Gradle to some tests."""

from pathlib import Path

import pytest
from project_samples import Files
from selection_rig import Suite, named
from support import missing, need

from omc.toolchains import detect

pytestmark = pytest.mark.slow

GO = {
    "go.mod": "module example.com/calc\n\ngo 1.21\n",
    "a_test.go": """package calc
import "testing"
func TestOne(t *testing.T) { t.Run("a (b", func(t *testing.T) {}) }
func TestOneMore(t *testing.T) { t.Fail() }
""",
    "sub/b_test.go": 'package sub\nimport "testing"\nfunc TestTwo(t *testing.T) {}\n',
    "Makefile": "export A = 1\ntest:\n\tgo build ./...\n\tgo test ./...\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """/// ```
/// assert_eq!(calc::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }
#[cfg(test)]
mod tests {
    #[test] fn one() {}
    #[test] fn other() {}
}
""",
    "tests/outer.rs": "#[test] fn two() {}\n#[test] fn three() {}\n",
}
JAVA = {
    f"src/test/java/demo/{name}Test.java": f"package demo;\npublic class {name}Test {{\n"
    f"  @org.junit.Test public void {method}() {{}}\n}}\n"
    for name, method in (("A", "one"), ("B", "two"))
}
DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")


@pytest.mark.parametrize("command", ["go vet ./... && go test -cover ./...", "make test"])
def test_go_names_its_tests_unasked_and_runs_only_the_selected(tmp_path, tmp_path_factory, command):
    need("go")
    suite = Suite(tmp_path, GO, command, GOCACHE=str(tmp_path_factory.getbasetemp() / "go-cache"))
    cases = suite.all_cases()
    assert suite.ran(cases=named(cases, "TestOne")) == named(cases, "TestOne")
    assert ("calc/sub" in suite.output) == (command == "make test")  # which only the environment reaches
    assert suite.ran(files=["sub/b_test.go"]) == named(cases, "TestTwo")


@pytest.mark.parametrize("command", ["cargo test --workspace -- --test-threads 1", "make test"])
def test_cargo(tmp_path, command):
    need("cargo")
    makefile = "CARGO = cargo\ntest: build\n\t@$(CARGO) test # all\nbuild:\n\tcd src && cargo build\n"
    suite = Suite(tmp_path, RUST | {"Makefile": makefile}, command)
    cases = suite.all_cases()
    assert suite.ran(cases=named(cases, "one")) == named(cases, "one")
    assert "outer" not in suite.output and "Doc-tests" not in suite.output
    assert suite.ran(cases=named(cases, "add", "two")) == named(cases, "add", "two")
    assert suite.ran(files=["tests/outer.rs"]) == named(cases, "two", "three")


def test_nextest(tmp_path):
    need("cargo", "cargo-nextest")
    suite = Suite(tmp_path, RUST, "cargo nextest run")
    cases = suite.all_cases()
    assert suite.ran(cases=named(cases, "one", "two")) == named(cases, "one", "two")
    assert suite.ran(files=["tests/outer.rs"]) == named(cases, "two", "three")


def debians_version(artifact):
    versions = sorted((DEBIAN_REPOSITORY / artifact).glob("[0-9]*.[0-9]*"))
    return versions[-1].name if versions else missing(artifact)


def check_java(suite):
    cases = suite.all_cases()
    assert suite.ran(cases=named(cases, "one")) == named(cases, "one")
    assert suite.ran(files=["src/test/java/demo/BTest.java"]) == named(cases, "two")


def pom(name, more=""):
    plugins = "".join(
        f"<plugin><artifactId>{plugin}</artifactId>"
        f"<version>{debians_version(f'org/apache/maven/plugins/{plugin}')}</version></plugin>"
        for plugin in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin")
    )
    return f"""<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>{name}</artifactId>
<version>1</version>{more}<properties><maven.compiler.source>11</maven.compiler.source>
<maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId>
<artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{plugins}</plugins></build></project>"""


OFFLINE = f"-o -Dmaven.repo.local={DEBIAN_REPOSITORY}"


def test_maven(tmp_path):
    need("mvn")
    check_java(Suite(tmp_path, JAVA | {"pom.xml": pom("demo")}, f"mvn -B {OFFLINE} test"))


def test_maven_tests_a_module_that_depends_on_a_failing_one_or_says_that_it_did_not(tmp_path):
    need("mvn")
    on_core = "<dependency><groupId>demo</groupId><artifactId>core</artifactId><version>1</version></dependency>"
    (test, text), _ = JAVA.items()
    files = {
        "pom.xml": pom("all", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"),
        "core/pom.xml": pom("core"),
        f"core/{test}": text.replace("{}", "{ org.junit.Assert.fail(); }"),
        "app/pom.xml": pom("app").replace("</dependencies>", f"{on_core}</dependencies>"),
        **{f"app/{name}": text for name, text in JAVA.items()},
    }
    (package,) = detect(Files(files), "", ())
    guessed = Suite(tmp_path, files, f"{package.checks[0].command} {OFFLINE}").run().counts
    assert (guessed.passed, guessed.failed, guessed.unfinished) == (2, 1, ())
    plain = Suite(tmp_path, files, f"mvn -B {OFFLINE} test").run().counts
    assert (plain.passed, plain.failed, plain.unfinished) == (0, 1, ("app", "all"))


def test_gradle(tmp_path):
    need("gradle")
    debians_version("junit/junit")
    build = f"""plugins {{ id 'java' }}
repositories {{ maven {{ url = uri('{DEBIAN_REPOSITORY}') }} }}
dependencies {{ testImplementation 'junit:junit:4.x' }}
"""
    command = "gradle test --offline --rerun-tasks --no-daemon --console=plain"
    files = JAVA | {"build.gradle": build, "settings.gradle": "rootProject.name = 'demo'\n"}
    check_java(Suite(tmp_path, files, command, GRADLE_USER_HOME=str(tmp_path / "gradle")))
