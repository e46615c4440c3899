import netrc
from pathlib import Path

import pytest

from omc.config.sandbox import Sandbox
from omc.sandbox import Request, netrc_logins
from omc.toolchains.sandbox_needs import sandbox_needs


def handed_out(folder, text, line):
    (folder / "netrc").write_text(text)
    env = {"NETRC": str(folder / "netrc")}
    folders = dict.fromkeys(("checkout", "workspace", "git_dir", "private"), Path(folder))
    request = Request(Sandbox(), env, **folders, needs=sandbox_needs(), search_dependencies=lambda _: [line])
    (folder / "part").write_text(netrc_logins.for_registries(request))
    return netrc.netrc(folder / "part").hosts


@pytest.mark.parametrize(
    ("line", "is_needed"),
    [
        ("shop @ git+https://github.com/ann/shop@v1", True),
        ('shop = { git = "https://github.com/ann/shop" }', True),
        ("  remote: https://github.com/ann/shop.git", True),
        ('    "shop": "git+https://github.com/ann/shop.git",', True),
        ('    "url": "git+https://github.com/ann/own.git"', False),
        ('Homepage = "https://github.com/ann/own"', False),
        ('source = "registry+https://github.com/rust-lang/crates.io-index"', False),
        ("require github.com/spf13/pflag v1.0.5", False),
        ("shop @ git+https://notgithub.com/ann/shop", False),
    ],
)
def test_a_forges_login_is_only_for_a_dependency_from_there(tmp_path, line, is_needed):
    assert bool(handed_out(tmp_path, "machine github.com login ann password x\n", line)) == is_needed


def test_a_login_arrives_unchanged_and_without_the_default(tmp_path):
    text = 'machine own.test:8080 login ann password "a \\"b\\" c\\\\"\ndefault login anonymous password me\n'
    assert handed_out(tmp_path, text, "default: http://own.test:8080") == {"own.test:8080": ("ann", "", 'a "b" c\\')}


def test_a_file_that_does_not_parse_gives_nothing(tmp_path):
    assert handed_out(tmp_path, "own.test hunter2", "https://own.test") == {}
