"""Tells by its name whether a file is of a kind that holds keys or passwords."""

import re

# Not compiled here, since hooks import this module and seldom need it.
TEMPLATE = r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)(?:$|[._-])"
SOURCE_CODE = r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|h|cc|cpp|cs|php|exs?|md|rst|html)$"
BACKUP_SUFFIX = re.compile(r"(?<=.)(?:\.(?:bak|backup|old|orig|save|copy)|~)$")
DOTENV = r"\.env(?:[._-].*|rc)?|.+\.env|\.dev\.vars(?:\..+)?|\.flaskenv"
SETTINGS_SUFFIX = r"(?:\.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties))"
SECRET_NAME = "|".join(
    (
        r".+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|ovpn|tfvars|tfstate|secrets?)",
        r"id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]+)?",
        r"[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|boto|dockercfg|vault-token|vault[_-]?pass.*)",
        r"kubeconfig(?:\..+)?|.+\.kubeconfig|auth\.json|\.?tokens?(?:\.txt)?|token\.(?:json|pickle)",
        rf"(?:.*[._-])?(?:credentials?|creds|secrets?|passwords?|api[_-]?keys?|private[_-]?key){SETTINGS_SUFFIX}?",
        rf"(?:.*[._-])?(?:credentials?|creds|secrets?)[._-].+{SETTINGS_SUFFIX}",
        r".*(?:service[_-]?account|adminsdk).*\.json|.*[._-]key\.json|key\.json",
    )
)
SECRET_FOLDER = r"(?:^|/)(?:\.ssh|\.aws|\.gnupg|\.kube|\.?secrets)/|(?:^|/)\.docker/config\.json$"


def is_secret_file(path: str) -> bool:
    """Whether a file of this name usually holds secrets. `path` uses forward slashes.

    Examples, public keys and source code such as credentials.py do not count.
    """
    name = BACKUP_SUFFIX.sub("", path.rpartition("/")[2].lower())
    if re.search(TEMPLATE, name) or re.search(SOURCE_CODE, name) or name.endswith((".pub", ".gitkeep", ".gitignore")):
        return False
    return bool(re.fullmatch(DOTENV, name) or re.fullmatch(SECRET_NAME, name) or re.search(SECRET_FOLDER, path))


def is_dotenv_file(path: str) -> bool:
    """Whether this is a file of variables such as .env, .env.local or prod.env, and not an example of one."""
    return bool(re.fullmatch(DOTENV, path.rpartition("/")[2].lower())) and is_secret_file(path)
