"""Which files are read, as what, and which never are."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePath

_ENDINGS = {
    "markdown": "md markdown mdx mdown qmd rmd",
    "text": "txt text rst adoc org log",
    "sql": "sql ddl hql sqlx psql",
    "yaml": "yml yaml",
    "records": "jsonl ndjson",
    "python": "py pyi",
    "javascript": "js jsx mjs cjs ts tsx vue",
    "shell": "sh bash zsh ps1 bat",
    "config": "toml ini cfg conf properties tf hcl lkml",
    "code": "java scala kt go rs c h cc cpp hpp cs rb php swift r jl lua pl sas dax proto graphql j2 jinja",
}
_LANGUAGES = {f".{ending}": language for language, endings in _ENDINGS.items() for ending in endings.split()}
_BY_NAME = {"makefile": "code", "dockerfile": "code", "justfile": "code", "jenkinsfile": "code"}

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
    ),
)
# `secrets.toml` holds secrets; `secrets.md` and `credentials.py` are about them.
_SECRET_STORE = re.compile(
    r"(?:.*[._-])?(?:secrets?|credentials?|passwords?|api[_-]?keys?|service[_-]account)"
    r"(?:(?:\.\w+)?\.(?:ya?ml|toml|jsonl?|ini|cfg|conf|properties|txt))?"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.{0,200}?)[A-Za-z0-9+/]{40}", re.DOTALL)
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".dbt", ".secrets"})
TOOL_FOLDERS = frozenset({".git", ".hg", ".svn", ".venv", ".tox", ".idea", "node_modules", "__pycache__"})
_GENERATED = ("*.min.js", "pnpm-lock.yaml", "package-lock.yml", "~$*", ".~lock.*")


def language_of(path: PurePath) -> str | None:
    """None for a format that is not read."""
    name = path.name.lower()
    if name.endswith((".jsonl.gz", ".ndjson.gz")):
        return "records"
    if path.suffix:
        return _LANGUAGES.get(path.suffix.lower())
    return _BY_NAME.get(name, "text")


def is_secret_file(path: PurePath) -> bool:
    name = path.name.lower()
    return bool(
        any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES)
        or _SECRET_STORE.fullmatch(name)
        or SECRET_FOLDERS.intersection(path.parts)
    )


def holds_private_key(text: str) -> bool:
    return bool(_PRIVATE_KEY.search(text))


def is_clutter(path: PurePath) -> bool:
    """Generated files, and hidden ones of no known format, which nobody expects to search."""
    name = path.name.lower()
    is_hidden = name.startswith(".") and path.suffix.lower() not in _LANGUAGES
    return is_hidden or any(fnmatchcase(name, pattern) for pattern in _GENERATED)
