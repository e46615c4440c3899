"""What is masked, and what is left readable."""

import json
import os

import pytest
from fake_secrets import noise, private_key
from support import write

from omc.core import as_typed, key_rules
from omc.core import redact as masking
from omc.core.output import Lines
from omc.core.redact import MASK, learn_dotenv, redact


@pytest.fixture(autouse=True)
def nothing_learned(monkeypatch):
    monkeypatch.setattr(masking, "_learned", set())
    monkeypatch.setattr(masking, "_dotenv_variables", set())


@pytest.mark.parametrize("name", ["PGPASSWORD", "MYSQL_PWD", "DB_PASS", "SECRET_KEY_BASE", "MAIL_TOKEN_PROD"])
@pytest.mark.parametrize("value", ["hunter2", "swordfish", 'a long "one" with spaces'])
def test_a_variables_value_is_masked_by_the_kind_of_its_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"got {value}, {json.dumps(value)}") == f'got {MASK}, "{MASK}"'


@pytest.mark.parametrize("value", ["postgres", "test", "app", "5432"])
def test_a_password_that_is_an_ordinary_word_is_masked_only_after_its_name(monkeypatch, value):
    monkeypatch.setenv("DB_PASS", value)
    assert redact(f"DB_PASS={value}\nthe {value} failed") == f"DB_PASS={MASK}\nthe {value} failed"


def test_every_dotenv_file_of_the_project_counts(tmp_path):
    files = {
        ".env": "export DB_PASS='two words here' # why\nbroken line\nCOLOUR=ultramarine-blue\n",
        "backend/deep/.env.local": 'SIGNING_KEY="first line of the key\nsecond line of the key"\n',
        "ops/prod.env": "DATABASE_URL=mysql://app:tr0ub4dor@db/app\n",
        ".env.example": "API_TOKEN=put-your-token-here\n",
    }
    write(tmp_path, files)
    os.mkfifo(tmp_path / ".env.pipe")
    learn_dotenv(tmp_path)
    assert redact("two words here|+second line of the key|tr0ub4dor") == f"{MASK}|+{MASK}|{MASK}"
    assert MASK not in redact("ultramarine-blue put-your-token-here")


@pytest.mark.parametrize("login", [":pw", "app:app", "app:p@ss", "app:%40x"])
def test_a_password_in_a_url_is_masked(login):
    assert redact(f"redis://{login}@host/0") == f"redis://{login.partition(':')[0]}:{MASK}@host/0"


def test_ordinary_output_is_left_alone_without_loading_the_rule_set(monkeypatch):
    monkeypatch.setattr(key_rules, "_scanner", None)
    text = (
        f"commit {noise(40, '0123456789abcdef')} sk-learn-pipeline-version-2 <Mock at 0x7f3a2c1d9e50>\n"
        "FAILED tests/test_auth.py::TestOAuth2Token::test_password_reset - token = parse_authorization_header(x)\n"
        "http://localhost:3000?to=a@b.c postgres://app:${PASSWORD}@db 550e8400-e29b-41d4-a716-446655440000\n"
    )
    assert redact(text) == text


@pytest.mark.parametrize("margin", ["", "+", "-", "E   "])
def test_a_private_key_is_masked_whole(margin):
    assert redact("".join(f"{margin}{line}\n" for line in private_key()) + "after") == f"{margin}{MASK}\nafter"


def test_a_private_key_that_is_printed_line_by_line_stays_in_one_block():
    lines, pieces = Lines(), [f"{line}\n".encode() for line in ("before", *private_key(), "after")]
    blocks = [redact(block.decode()) for piece in (*pieces, b"") for block in lines.feed(piece)]
    assert blocks == ["before\n", f"{MASK}\n", "after\n"]


def test_hidden_text_comes_back_as_typed_however_often_it_is_masked(monkeypatch):
    monkeypatch.setenv("DB_PASS", "hunter2")
    token = "ghp_" + "a1" * 18
    typed = f"https://{token}@a https://{token}:pw@b redis://:hunter2!@c redis://:other@d hunter2"
    secrets = {}
    hidden = as_typed.hide(typed, secrets)
    assert not any(secret in hidden for secret in (token, "hunter2", "other", ":pw"))
    assert as_typed.reveal(masking.Masker().mask(hidden), secrets) == typed
    assert redact(hidden) == redact(typed) == as_typed.reveal(hidden, {})
