"""Tells which variables hold a secret, by the kind of their name and by their value."""

import os
import re

# A word of the name that ends like this names a secret wherever it stands: PGPASSWORD, SECRET_KEY_BASE, TOKEN_PROD.
SECRET_WORD = re.compile(
    r"(?:PASSWORDS?|PASSWD|PASSPHRASE|SECRETS?|TOKEN|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET|AUTH|MASTER)KEYS?)\d*$"
)
# These have other meanings too, so they count only as the last word, or before a number or an environment's name.
SECRET_LAST_WORD = re.compile(
    r"(?:KEYS?|(?:DB|PG|SSH|SQL|SMTP|STORE|KEY|MAIL|USER|ADMIN|ROOT)?(?:PASS|PWD)|PW|PAT|AUTH|AUTHORIZATION|BEARER"
    r"|CREDS|COOKIE|JWT|SALT|PEPPER|MNEMONIC|WEBHOOK)\d*"
)
QUALIFIER = re.compile(r"\d+|V\d+|B64|BASE64|JSON|PEM|DATA|VALUE|PROD|PRODUCTION|STAGING|DEV|TEST|LIVE|OLD|NEW")
# A name that ends in one of these holds a fact about a secret: TOKEN_FILE, PASSWORD_MIN_LENGTH.
DESCRIBING_WORD = re.compile(
    r"FILE|PATH|DIR|HOME|URL|URI|ENDPOINT|HOST|PORT|SOCK|NAME|USER|USERNAME|ID|ARN|REGION|TYPE|MODE|METHOD|FORMAT"
    r"|HEADER|FIELD|PREFIX|LENGTH|LEN|SIZE|LIMIT|COUNT|BUDGET|TTL|TIMEOUT|LIFETIME|EXPIRY|EXPIRES|EXPIRATION|IN|AGE"
    r"|MS|SECONDS|MINUTES|HOURS|DAYS|ENABLED|DISABLED|REQUIRED|COMMAND|CMD|HELPER|PROVIDER|BACKEND|STORE|ALGORITHM"
    r"|ISSUER|AUDIENCE|SCOPES?|VERSION|POLICY|ENV|VAR"
)
# A key that follows one of these is meant to be seen, or is a key in another sense.
HARMLESS_KEY = re.compile(r"(?:^|_)(?:PUBLIC|PUB|PUBLISHABLE|CACHE|SORT|PARTITION|PRIMARY|CONFIG|PROJECT|GPG)_KEYS?\b")
NOT_A_SECRET = frozenset({"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"})
# As in a connection string, a URL's query, or Java's -Dhttp.proxyPassword=...
NAMED_PASSWORD = re.compile(r"(?i:(?:password|secret|api_?key|accountkey)|[?&; ](?:pwd|token|sig))=[\"']?([^\s&;\"']+)")
PASSWORD_IN_VALUE = re.compile(rf"://[^\s/:@]*:[^\s/@]+@|://[\w-]{{20,}}@|{NAMED_PASSWORD.pattern}")
# The sessions of password managers' command lines, which open the whole vault.
VAULT_SESSION = re.compile(r"(?:BW|OP)_SESSION(?:_\w+)?")


def has_secret_name(name: str) -> bool:
    """Whether a variable of this name usually holds a secret, such as DB_PASSWORD or apiKey."""
    words = re.findall("[A-Z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper())
    while words and QUALIFIER.fullmatch(words[-1]):
        words.pop()
    if words[-2:] == ["WEBHOOK", "URL"] or VAULT_SESSION.fullmatch(name):
        return True
    if not words or words == ["PWD"] or DESCRIBING_WORD.fullmatch(words[-1]):
        return False
    if any(map(SECRET_WORD.search, words)):
        return True
    return bool(SECRET_LAST_WORD.fullmatch(words[-1])) and not HARMLESS_KEY.search("_".join(words))


def is_secret_by_name(name: str, value: str) -> bool:
    """Whether the name suggests a secret, and the value is neither a switch (USE_TOKEN=1) nor a file's path."""
    if not has_secret_name(name) or value.lower() in NOT_A_SECRET:
        return False
    return not (value.startswith(("/", "~/", "./")) and os.path.exists(os.path.expanduser(value)))
