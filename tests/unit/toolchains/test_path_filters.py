import pytest

from omc.toolchains.recipes.ci.path_filters import Scope


@pytest.mark.parametrize("any_folder", ["**/", "**/" * 200, "*" * 600 + "/"])
def test_a_run_of_wildcards_means_the_same_as_one(any_folder):
    scope = Scope(files=set(), start="", touched=["docs/a/b/c/d/e/f/guide.md"])
    assert scope.concerns([f"{any_folder}guide.md"])
    assert not scope.concerns([f"{any_folder}other.md"])
