"""Which of the checks that omc chose may run among the user's own files."""

import json

import pytest
from project_samples import Files
from recipe_samples import PYTHON, chosen, workflow

from omc.toolchains.recipes.workspace_safety import is_safe_in_workspace


def scripts(**commands):
    return {"package.json": json.dumps({"scripts": commands})}


def verdicts(files):
    return [is_safe_in_workspace(check, Files(files)) for check in chosen(files).checks]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "test: clean\n\tpytest\nclean:\n\tgit clean -xdf\n"},
        {"Makefile": "test:\n\tfind . -name '*.db' -delete\n\tpytest\n"},
        scripts(pretest="cp .env.test .env", test="jest"),
        scripts(test="npx rimraf data && jest"),
        scripts(test="jest") | {"ci/test.sh": "echo A=1 > .env\nnpx jest\n"} | workflow("sh ci/test.sh"),
        {"ci/test.sh": "#!/bin/sh\necho A=1 > .env\npytest\n"} | workflow("./ci/test.sh"),
        PYTHON | {"manage.py": ""} | workflow("python manage.py flush --noinput", "python manage.py test"),
    ],
)
def test_what_may_delete_or_overwrite_their_files_needs_a_checkout(files):
    assert not verdicts(files)[0]


@pytest.mark.parametrize(
    "files",
    [
        PYTHON | workflow("A=1 pytest", "ruff check ."),
        scripts(test="node test/run.js") | workflow("npm test"),
        {"Makefile": "test:\n\tsh check.sh\n", "check.sh": "true\n"},
    ],
)
def test_usual_checks_may_run_there(files):
    assert set(verdicts(files)) == {True}
