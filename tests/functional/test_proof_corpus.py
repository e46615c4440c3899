"""The proof against its corpus, with detected checks and a reviewer that approves everything."""

import pytest
from proof_corpus import HOLLOW, PROJECTS
from support import need

import omc


def marked(name, *values):
    marks = [pytest.mark.slow, pytest.mark.smoke] if name == "pytest" else [pytest.mark.slow]
    return pytest.param(name, *values, marks=marks)


def attempt(world, name, files):
    need(*PROJECTS[name].programs)
    world.commit(PROJECTS[name].files)
    world.script({"write": files})
    return omc.run("Add mul(a, b)", cwd=world.root, max_iterations=1)


@pytest.mark.parametrize(("name", "kind"), [marked(*key) for key in HOLLOW])
def test_no_hollow_change_is_verified(world, name, kind):
    run = attempt(world, name, HOLLOW[name, kind])
    assert all(check.passed for check in run.checks), run.reason
    assert (run.status, run.proof) == ("unverified", None), run.reason


@pytest.mark.parametrize("name", [marked(name) for name in PROJECTS])
def test_real_code_with_a_real_test_is_verified(world, name):
    project = PROJECTS[name]
    run = attempt(world, name, project.with_source(project.real) | project.with_test(project.asserts))
    assert run.status == "verified", run.reason
    assert run.proof.kind == "new-test" and run.proof.mutants.killed and not run.proof.mutants.survived


@pytest.mark.slow
def test_a_rust_test_file_is_taken_to_the_start_code_whole(world):
    rust = PROJECTS["rust"]
    world.commit(rust.files | rust.with_source(rust.real.replace("a * b", "a / b * b * b")))
    need("cargo")
    world.script({"write": rust.with_source(rust.real) | rust.with_test("calc::mul(2, 0);")})
    assert omc.run("Fix mul", cwd=world.root, max_iterations=1).status == "verified"
