"""Which files are read, and as what."""

from fnmatch import fnmatchcase
from pathlib import PurePath

from citewell.ingest.formats.limits import MEGABYTE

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

WORKBOOK, JSON, ARCHIVE = "sheets.workbook", "json_data.json_file", "atlassian.archive"
# By module of `formats`: the endings it converts, and the most MB that one file may have.
_FORMATS = {
    "pdf.pdf": ("pdf", 200),
    "office.word": ("docx docm dotx", 200),
    "office.slides": ("pptx pptm ppsx potx", 200),
    WORKBOOK: ("xlsx xlsm xltx xltm xlam xls", 200),
    "mail.eml": ("eml mht mhtml doc", 200),
    "mail.msg": ("msg", 200),
    ARCHIVE: ("zip", 200),
    "notebook": ("ipynb", 200),
    "web.xml": ("xml csf storage", 200),
    JSON: ("json", 100),
    "sheets.delimited": ("csv tsv", 100),
    "web.html": ("html htm xhtml", 50),
    "sheets.vba": ("bas cls frm vba", 20),
}
_CONVERTERS = {f".{ending}": module for module, (endings, _) in _FORMATS.items() for ending in endings.split()}
TEXT_BYTES = 20 * MEGABYTE
LARGEST_BYTES = 500 * MEGABYTE  # a file of records

TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".venv", ".tox", ".idea", "node_modules", "__pycache__", ".ipynb_checkpoints", "__MACOSX"}
)
_GENERATED = (
    *("*.min.js", "pnpm-lock.yaml", "package-lock.yml", "package-lock.json", "npm-shrinkwrap.json", "._*"),
    *("run_results.json", "graph_summary.json", "semantic_manifest.json"),
)


def converter_of(path: PurePath) -> str | None:
    return _CONVERTERS.get(path.suffix.lower())


def size_limit(path: PurePath) -> int:
    if converter := converter_of(path):
        return _FORMATS[converter][1] * MEGABYTE
    return LARGEST_BYTES if language_of(path) == "records" else TEXT_BYTES


def is_lock_file(path: PurePath) -> bool:
    """What Office or LibreOffice keeps beside a document while it is open."""
    return path.name.startswith(("~$", ".~lock."))


def language_of(path: PurePath) -> str | None:
    """None for a format that is not read as text."""
    name = path.name.lower()
    if name.endswith((".jsonl.gz", ".ndjson.gz")):
        return "records"
    if path.suffix:
        return _LANGUAGES.get(path.suffix.lower())
    return _BY_NAME.get(name, "text")


def is_clutter(path: PurePath) -> bool:
    """Generated files, and hidden ones of no known format, which nobody expects to search."""
    name = path.name.lower()
    is_hidden = name.startswith(".") and path.suffix.lower() not in _LANGUAGES
    return is_hidden or is_lock_file(path) or any(fnmatchcase(name, pattern) for pattern in _GENERATED)
