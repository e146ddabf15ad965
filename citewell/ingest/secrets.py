"""Files that hold credentials, which are never stored."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

_SECRET_FILES = (
    *(".env", ".env.*", ".env-*", "*.env", ".envrc", ".netrc", "_netrc", ".pgpass", ".npmrc", ".pypirc"),
    *(".git-credentials", ".htpasswd", ".databrickscfg", ".my.cnf", "kubeconfig", "*.kubeconfig"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *(
        "id_rsa*",
        "id_dsa*",
        "id_ecdsa*",
        "id_ed25519*",
        "*.tfvars",
        "*.tfstate",
        "profiles.yml",
        "profiles.yaml",
        "client_secret*.json",
        "token.json",
        "auth.json",
        "local.settings.json",
    ),
)
# `secrets.toml` holds secrets; `secrets.md` and `credentials.py` are about them.
_SECRET_STORE = re.compile(
    r"(?:.*[._ -])?(?:secrets?|credentials?|passwords?|(?:api|access)[_-]?keys?|service[_-]account)"
    r"(?:(?:\.\w+)?\.(?:ya?ml|toml|jsonl?|ini|cfg|conf|properties|txt|[ct]sv|xls[xm]?|xml))?"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.{0,200}?)[A-Za-z0-9+/]{40}", re.DOTALL)
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".dbt", ".secrets"})


def is_secret_file(path: PurePath) -> bool:
    name = path.name.lower()
    return bool(
        any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES)
        or _SECRET_STORE.fullmatch(name)
        or SECRET_FOLDERS.intersection(path.parts)
    )


def holds_private_key(text: str) -> bool:
    return bool(_PRIVATE_KEY.search(text))


def is_private(path: str, text: str) -> bool:
    """What is never stored, in any version."""
    return is_secret_file(PurePath(path)) or holds_private_key(text)
