"""When two versions of a statement say the same thing.

sqlglot reads some different things into one tree (INT and INT64, or an argument it has no use for), so equal trees
are not enough: the words must agree too.
"""

from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from citewell.lineage.sql.fingerprints import fingerprint
from citewell.lineage.sql.parsing import Statement
from citewell.lineage.sql.scripts import Step
from citewell.lineage.sql.tokens import Token, spelling

_OPTIONAL = {"(", ")", ",", ".", "as", "inner", "outer", "asc", "cast", "::"}
_SYNONYMS = {"!=": "<>", "ifnull": "coalesce", "nvl": "coalesce", "integer": "int", "temp": "temporary"}
_FOLDS_TO_UPPER = ("snowflake", "oracle", "exasol")
_FOLDS_TO_LOWER = ("postgres", "clickhouse", "")


def comments_of(tokens: Sequence[Token]) -> list[str]:
    return [
        word for token in tokens if token.kind == "comment" for word in token.text.strip("-/*#{} ").split() or ["--"]
    ]


def differ_in_form_only(old: Statement, new: Statement) -> bool:
    if old.tree is None or new.tree is None or spelling(old.unparsed) != spelling(new.unparsed):
        return False
    return fingerprint(old.tree) == fingerprint(new.tree) and _words(old) == _words(new)


def differ_in_names_only(old: Step, new: Step) -> bool:
    """No word but a name differs, and the trees show where."""
    if old.statement.tree is None or new.statement.tree is None:
        return False
    before, after = _words(old.statement), _words(new.statement)
    names = [_names(old.statement.tree), _names(new.statement.tree)]
    if names[0] == names[1] and fingerprint(old.statement.tree) == fingerprint(new.statement.tree):
        return False
    return all(word.lower() in names[0] | names[1] for word in (before - after) + (after - before))


def compute_the_same(old: Step, new: Step) -> bool:
    """Every SELECT in them does, whether it is used or not."""
    return bool(old.context.outline) and sorted(old.context.outline) == sorted(new.context.outline)


def _names(tree: exp.Expr) -> set[str]:
    """With the positions that stand for names in GROUP BY and ORDER BY."""
    positions = (each for each in tree.find_all(exp.Literal) if isinstance(each.parent, exp.Group | exp.Ordered))
    return {node.name.lower() for node in (*tree.find_all(exp.Identifier), *positions)}


def _words(statement: Statement) -> Counter[str]:
    words: Counter[str] = Counter()
    for token, word in zip(statement.tokens, spelling(statement.tokens), strict=True):
        if token.kind == "quoted":
            words.update(_unquoted(word, statement.dialect))
        elif token.kind == "string" and not word.startswith(("'''", '"""')):
            words[f"'{word[1:-1]}'"] += 1
        elif word not in _OPTIONAL:
            words[_SYNONYMS.get(word, word)] += 1
    return words


def _unquoted(word: str, dialect: str) -> list[str]:
    """As if written bare, which is in lower case, unless the quotes make it another name."""
    name = word[1:-1]
    if word[0] != '"' or dialect not in _FOLDS_TO_UPPER + _FOLDS_TO_LOWER:
        return name.lower().split(".")
    return [name.swapcase() if dialect in _FOLDS_TO_UPPER else name]
