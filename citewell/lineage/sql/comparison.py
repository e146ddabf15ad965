"""What changed between two versions of a model or a script, and what that does to its result."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from types import MappingProxyType

from citewell.lineage.sql.dialects import guessed_dialect, known_dialect
from citewell.lineage.sql.effects import Effect, effect_of
from citewell.lineage.sql.equivalence import comments_of, compute_the_same, differ_in_form_only, differ_in_names_only
from citewell.lineage.sql.pairing import Pairing
from citewell.lineage.sql.parsing import Parsed, parse, quietly
from citewell.lineage.sql.query_edits import Located
from citewell.lineage.sql.relations import Relation, listed
from citewell.lineage.sql.scripts import Follower, Step
from citewell.lineage.sql.statement_edits import lone_statement, statement_edits, word_edits
from citewell.lineage.sql.tokens import spelling, tokens_of
from citewell.lineage.sql.values import Difference, Edit, Nature
from citewell.lineage.sql.wording import shortened

_WEIGHTIEST_FIRST = (
    *("filter", "source", "join", "grouping", "value"),
    *("removed_column", "statement", "added_column", "rename", "other"),
)
_UNREADABLE = Edit("changed SQL that could not be parsed, so the effect is not known", "other")


def compare(
    before: str,
    after: str,
    dialect: str = "",
    renamed: Mapping[str, str] = MappingProxyType({}),
    target: str | None = None,
) -> Difference:
    """Never raises.

    `renamed` maps old table names to new ones. `target` limits a script that writes that table to what leads to it.
    """
    if before == after:
        return Difference("same")
    likeliest = known_dialect(dialect) or guessed_dialect(after) or guessed_dialect(before)
    old, new = tokens_of(before, likeliest), tokens_of(after, likeliest)
    looks: Nature = "formatting" if comments_of(old) == comments_of(new) else "comments"
    code = [[token for token in tokens if token.kind != "comment"] for tokens in (old, new)]
    if spelling(code[0]) == spelling(code[1]):
        return Difference(looks)
    renamed = {was.lower(): now.lower() for was, now in renamed.items()}
    with quietly(), suppress(Exception):  # sqlglot's trees can be too deep to walk, or of shapes that nothing expects
        return _compare(parse(before, likeliest), parse(after, likeliest), renamed, target and target.lower(), looks)
    return Difference("unknown", (_UNREADABLE,), rows=True, any_column=True)


def _compare(
    before: Parsed, after: Parsed, renamed: Mapping[str, str], target: str | None, looks: Nature
) -> Difference:
    # What either version proves about a table serves both, or a new join would seem to change every bare column.
    scouts = [Follower({}), Follower({})]
    for scout, parsed in zip(scouts, (before, after), strict=True):
        scout.follow_all(parsed)
    sightings = {(renamed.get(table, table), column) for scout in scouts for table, column in scout.sightings}
    sightings |= {(was, column) for was, now in renamed.items() for table, column in sightings if table == now}
    earlier, later = Follower({}, renamed, set(sightings)), Follower({}, {}, set(sightings))
    old, new = earlier.follow_all(before), later.follow_all(after)
    old_results, new_results = _results(old, earlier), _results(new, later)
    target = target and renamed.get(target, target)
    is_limited = target in old_results or target in new_results
    if target and is_limited:
        old, new = _leading_to(target, old, renamed), _leading_to(target, new, {})
        old_results, new_results = (
            {k: v for k, v in each.items() if k == target} for each in (old_results, new_results)
        )
    effect = effect_of(old_results, new_results)

    steps = Pairing.of(old, new).by_key(lambda step: spelling(step.statement.tokens))
    unchanged = len(steps.pairs)
    steps.by_key(lambda step: _purpose(step, renamed), lambda step: _purpose(step, {}))
    steps.by_likeness(lambda step: Counter(spelling(step.statement.tokens)), 0.6)
    if len(old) == len(new) == 1:
        steps.by_elimination()
    changed = [
        pair for pair in steps.pairs[unchanged:] if not differ_in_form_only(pair[0].statement, pair[1].statement)
    ]
    found = [lone_statement("added", step) for step in steps.added]
    found += [lone_statement("removed", step) for step in steps.removed]
    for was, now in changed:
        found += _edits(was, now, renamed, effect)
    touched = [*steps.added, *steps.removed, *(step for pair in changed for step in pair)]
    if any(step.problem for step in touched):
        return Difference("unknown", (_UNREADABLE, *_ranked(found, effect)), rows=True, any_column=True)
    if any(_steers(step, effect) for step in touched) or _placeholders(old) != _placeholders(new):
        effect.spread()
    is_reordered = [id(now) for was in old for each, now in steps.pairs if each is was] != [id(step) for step in new]
    if not found and is_reordered:
        found.append(Located(Edit("changed the order of the statements", "statement")))
        if any(step.statement.role in ("control", "opaque") for step in new):
            effect.spread()
    if not (found or effect.changes_data or effect.renamed):
        is_untouched = is_limited and len(steps.pairs) == unchanged and _texts(old) == _texts(new)
        return Difference("same" if is_untouched else looks)
    only_names = not effect.changes_data and all(each.edit.kind == "rename" for each in found)
    return Difference(
        nature="rename" if only_names else "logic",
        edits=_ranked(found, effect) or (Edit("changed what a name in the query refers to", "other"),),
        rows=effect.rows,
        columns=frozenset(effect.columns | effect.renamed),
        added=frozenset(effect.added),
        any_column=effect.any_column,
    )


def _edits(old: Step, new: Step, renamed: Mapping[str, str], effect: Effect) -> list[Located]:
    if old.problem or new.problem:
        return list(word_edits(old.statement.tokens, new.statement.tokens, new))
    found = list(statement_edits(old, new, renamed))
    if any(each.edit.kind != "rename" for each in found):
        return found
    shows = effect.changes_data or effect.renamed
    if differ_in_names_only(old, new) and (
        found if shows else compute_the_same(old, new) or (found and not new.context.outline)
    ):
        return found
    if not shows:  # the words differ in a way that the tree does not show or that is not modelled
        effect.spread()
    return [*found, *word_edits(old.statement.tokens, new.statement.tokens, new)]


def _results(steps: Sequence[Step], follower: Follower) -> dict[str, Relation]:
    writes = [write for step in steps if step.statement.role == "data" for write in step.writes if not write.temporary]
    queries = [write.relation for write in writes if write.target is None]
    tables = {follower.renamed.get(name, name): follower.contents[name] for write in writes if (name := write.target)}
    return tables | {f"query {number}": relation for number, relation in enumerate(queries)}


def _leading_to(target: str, steps: Sequence[Step], renamed: Mapping[str, str]) -> list[Step]:
    needed = {target, *(was for was, now in renamed.items() if now == target)}
    mentioned: set[str] = set()
    kept = []
    for step in reversed(steps):
        statement = step.statement
        words = {token.key or token.text.strip('`"[]').lower().rpartition(".")[2] for token in statement.tokens}
        if statement.role == "inert" or (statement.tokens[0].key in ("drop", "alter") and not step.writes):
            matters = any(name.rpartition(".")[2] in words for name in needed)
        elif statement.role == "definition":
            is_setting = statement.tokens[0].key == "set" and not any(n.startswith("@") for n in statement.defines)
            matters = is_setting or any(name.removesuffix("()") in mentioned for name in statement.defines)
        elif step.target or (statement.role == "data" and not step.problem):
            matters = any(write.target in needed for write in step.writes)
        else:
            matters = True
        if matters:
            kept.append(step)
            needed.update(step.names)
            mentioned |= words
    return kept[::-1]


def _purpose(step: Step, renamed: Mapping[str, str]) -> object:
    if step.writes and step.statement.role == "data":
        return renamed.get(step.target or "", step.target), step.writes[0].verb
    return (step.statement.tokens[0].key, step.statement.defines) if step.statement.defines else None


def _steers(step: Step, effect: Effect) -> bool:
    """Whether it may act on other statements in ways that are not followed."""
    statement = step.statement
    is_variable = statement.role == "definition" and statement.tokens[0].key != "create"
    return statement.role == "control" or (is_variable and not effect.changes_data)


def _placeholders(steps: Iterable[Step]) -> set[str]:
    """A template's expression may stand for any SQL at all."""
    return {token.text for step in steps for token in step.statement.tokens if token.key.startswith("{{")}


def _texts(steps: Iterable[Step]) -> list[list[tuple[str, int]]]:
    return [
        [(token.text, token.start - step.statement.tokens[0].start) for token in step.statement.tokens]
        for step in steps
    ]


def _ranked(found: Sequence[Located], effect: Effect) -> tuple[Edit, ...]:
    """A column that is added to each CTE on its way to the result is one edit, not one for each."""
    in_result = {f"added column {name}" for name in effect.added} | {f"removed column {n}" for n in effect.columns}
    places: dict[tuple[Edit, bool], list[str]] = {}
    for each in sorted(found, key=lambda each: (each.unused, _WEIGHTIEST_FIRST.index(each.edit.kind))):
        places.setdefault((each.edit, each.unused), []).append(each.cte)
    for edit, unused in [key for key in places if key[0].kind == "removed_column"]:
        name = edit.text.removeprefix("removed column ")
        again = (Edit(f"added column {name}", "added_column"), unused)
        if places.get(again) == places[edit, unused]:  # as in `* except (x), f(x) as x`
            del places[again]
            places = {(Edit(f"now computes {name} anew", "value"), unused): places.pop((edit, unused)), **places}
    edits = []
    for (edit, unused), ctes in places.items():
        where = f" in CTE{'s' * (len(set(ctes)) > 1)} {shortened(listed(ctes), 100)}"
        if edit.text in in_result or "" in ctes:
            where = " in a CTE" * unused
        edits.append(Edit(edit.text + where + " that nothing uses" * unused, edit.kind))
    return tuple(edits)
