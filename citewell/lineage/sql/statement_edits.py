"""Says in words how two versions of a statement differ."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

from sqlglot import exp

from citewell.lineage.sql.column_edits import column_edits
from citewell.lineage.sql.expression_edits import Side, Versions
from citewell.lineage.sql.fingerprints import terms
from citewell.lineage.sql.pairing import Pairing
from citewell.lineage.sql.query_edits import Located, query_edits
from citewell.lineage.sql.scripts import Step
from citewell.lineage.sql.splitting import Tokens
from citewell.lineage.sql.tokens import keys_at, outermost, spelling
from citewell.lineage.sql.values import Edit
from citewell.lineage.sql.wording import Quoter, changed_words, shortened, written


def statement_edits(old: Step, new: Step, renamed: Mapping[str, str]) -> Iterator[Located]:
    """May miss a change in a rare clause, so the caller checks that what differs has been accounted for."""
    before, after = old.statement.tree, new.statement.tree
    if before is None or after is None or new.statement.role != "data":
        yield from word_edits(old.statement.tokens, new.statement.tokens, new)
        return
    versions = Versions(
        Side(Quoter(old.statement), old.context.digests, renamed), Side(Quoter(new.statement), new.context.digests)
    )
    if old.target and new.target and old.target != new.target:
        was, now = shortened(old.target), shortened(new.target)
        if renamed.get(old.target) == new.target:
            yield Located(Edit(f"follows the rename of {was} to {now}", "rename"))
        else:
            yield Located(Edit(f"now writes {now} in place of {was}", "statement"))
    if isinstance(before, exp.Update | exp.Delete | exp.Merge) and type(before) is type(after):
        yield from query_edits(before, after, versions)
        yield from map(Located, _merge_edits(before, after, versions) if isinstance(before, exp.Merge) else ())
        return
    queries = [tree if isinstance(tree, exp.Query) else tree.args.get("expression") for tree in (before, after)]
    if isinstance(queries[0], exp.Query) and isinstance(queries[1], exp.Query):
        if not any(isinstance(tree, exp.Query) for tree in (before, after)):
            yield from query_edits(before, after, versions)  # the CTEs that stand before an INSERT
        yield from query_edits(queries[0], queries[1], versions)
        yield from _heading_edits(old, new)
    elif isinstance(before.this, exp.Schema) and isinstance(after.this, exp.Schema) and not any(queries):
        yield from map(Located, column_edits(before.this, after.this, versions))


def word_edits(old: Tokens, new: Tokens, step: Step) -> Iterator[Located]:
    subject = f" in {shortened(step.statement.defines[0].removesuffix('()'))}" if step.statement.defines else ""
    yield from (Located(Edit(text + subject, "statement")) for text in changed_words(old, new))


def lone_statement(verb: str, step: Step) -> Located:
    if step.target and not step.problem:
        action = {"create": "creates", "insert": "inserts into", "merge": "merges into", "delete": "deletes from"}
        text = f"{verb} a statement that {action.get(step.writes[0].verb, 'updates')} {shortened(step.target)}"
    else:
        text = f"{verb} the statement {shortened(written(step.statement.tokens[:80]), 100)}"
    return Located(Edit(text, "statement"))


def _heading_edits(old: Step, new: Step) -> Iterator[Located]:
    """What stands before the query of a CREATE or an INSERT: a list of columns, and options."""
    before, after = _heading(old), _heading(new)
    names = {
        word.strip('`"[]').lower()
        for step in (old, new)
        for word in (step.target or "", *(step.target or "").split("."))
    }
    others = [
        [word for word in spelling(each) if word.strip('`"[]').lower() not in {*names, "."}] for each in (before, after)
    ]
    if others[0] != others[1]:
        yield from word_edits(before, after, new)


def _heading(step: Step) -> Tokens:
    tokens = step.statement.tokens
    start = next((place for place, key in outermost(tokens) if key in ("create", "insert")), len(tokens))
    places = takewhile(lambda place: not _opens_query(tokens, place), range(start, len(tokens)))
    return [tokens[place] for place in places]


def _opens_query(tokens: Tokens, place: int) -> bool:
    first, second, third, fourth = keys_at(tokens, place, 4)
    if first == "with":
        return second == "recursive" or (second != "(" and (third, fourth) == ("as", "("))
    return first == "select" or (first == "(" and second in ("select", "with", "("))


def _merge_edits(old: exp.Expr, new: exp.Expr, versions: Versions) -> Iterator[Edit]:
    keys = versions.conditions(terms(old.args.get("on")), terms(new.args.get("on")), "merge condition")
    yield from (Edit(text, "join") for text in keys)
    unmatched = versions.unmatched(old.args["whens"].expressions, new.args["whens"].expressions)
    whens = Pairing.of(unmatched.removed, unmatched.added)
    whens.by_key(lambda when: (when.args.get("matched"), when.args["then"].key))
    for was, now in whens.pairs:
        conditions = versions.conditions(terms(was.args.get("condition")), terms(now.args.get("condition")), "filter")
        yield from (Edit(f"{text} in the merge", "filter") for text in conditions)
        before, after = was.args["then"], now.args["then"]
        if isinstance(before, exp.Update) or all(isinstance(each.this, exp.Tuple) for each in (before, after)):
            yield from column_edits(before, after, versions)
        elif not versions.same(before, after):
            yield from (Edit(text, "value") for text in versions.value(before, after, "what the merge inserts"))
    yield from (Edit(f"added {shortened(versions.new.quote(when))}", "statement") for when in whens.added)
    yield from (Edit(f"removed {shortened(versions.old.quote(when))}", "statement") for when in whens.removed)
