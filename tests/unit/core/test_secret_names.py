"""Which variables and files count as secret."""

import pytest

from omc.core.redact import is_secret_variable, redact
from omc.core.secret_files import is_secret_file

SECRET_NAMES = """
PGPASSWORD MYSQL_PWD DB_PASS SECRET_KEY_BASE MY_API_TOKEN GITHUB_TOKEN AWS_SECRET_ACCESS_KEY OPENAI_API_KEY SSHPASS
STRIPE_KEY API_KEY_2 REDISCLI_AUTH npm_config__authToken AZURE_DEVOPS_EXT_PAT SLACK_WEBHOOK_URL dbPassword
GPG_PASSPHRASE SIGNING_KEY_BASE64 TOKEN_PROD RAILS_MASTER_KEY CARGO_REGISTRIES_MINE_TOKEN JWT_SECRET
BW_SESSION OP_SESSION_work
"""
PLAIN_NAMES = """
PWD OLDPWD TOKENIZERS_PARALLELISM KEYBOARD PATH HOME MAX_TOKENS SSH_AUTH_SOCK GIT_ASKPASS GIT_AUTHOR_NAME COMPASS
GIT_CONFIG_KEY_0 PASSWORD_MIN_LENGTH TOKEN_FILE PYTHON_KEYRING_BACKEND STRIPE_PUBLIC_KEY CACHE_KEY XAUTHORITY
PASSENGER_APP_ENV OAUTH_TOKEN_URL MONKEY PASSWORD_STORE_DIR PROXY_BYPASS DESKTOP_SESSION
"""
SECRET_FILES = """
.env .env.local backend/.env.production prod.env .envrc creds.json credentials.json config/secrets.yml id_rsa
keys/id_ed25519_work server.pem tls.key .netrc .npmrc .pypirc .git-credentials client_secret_1.json .aws/credentials
gcp-service-account.json terraform.tfstate secrets/db.txt .npmrc.bak prod.env.bak id_rsa.old terraform.tfstate.backup
"""
PLAIN_FILES = """
.env.example .env.sample .env.local.template credentials.py src/secrets.ts secrets/store.go id_rsa.pub docs/secrets.md
environment.yml keyboard.json package.json tokenizer.json .env.d.ts README
"""


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_variable_is_secret_by_the_kind_of_its_name(name):
    assert is_secret_variable(name, "pw")


@pytest.mark.parametrize("name", PLAIN_NAMES.split())
def test_a_name_that_only_sounds_secret_is_not(name):
    assert not is_secret_variable(name, "some-ordinary-value")


def test_a_variable_is_secret_by_its_value(tmp_path):
    assert is_secret_variable("REDIS_URL", "redis://:pw@host")
    assert is_secret_variable("DATABASE", "Server=db;Password=pw")
    assert is_secret_variable("JAVA_TOOL_OPTIONS", "-Xmx1g -Dhttp.proxyPassword=pw")
    assert is_secret_variable("ANYTHING", "ghp_" + "Zq3xT9" + "bK7mW2vR5nY8cL4hD6fJ1sG0pA3eUi")
    assert not is_secret_variable("DATABASE_URL", "postgres://app@localhost:5432/dev")
    assert not is_secret_variable("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path))
    assert not is_secret_variable("USE_TOKEN", "true")


def test_a_file_is_secret_by_the_kind_of_its_name():
    assert [path for path in SECRET_FILES.split() if not is_secret_file(path)] == []
    assert [path for path in PLAIN_FILES.split() if is_secret_file(path)] == []


@pytest.mark.parametrize("value", ["Server=x;Password={};", "https://{}@errors.example.invalid/1"])
def test_a_password_inside_a_variable_is_masked_wherever_it_stands(monkeypatch, value):
    secret = "horse7battery" + "staple"
    monkeypatch.setenv("CONNECTION", value.format(secret))
    assert redact(f"it is {secret}") == "it is [redacted]"
