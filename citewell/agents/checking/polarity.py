"""The words by which a claim points one way or the other."""

import re


def any_of(words: str) -> re.Pattern[str]:
    """An underscore stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b", re.IGNORECASE)


UP = any_of(
    r"rose rise[sn]? rising increas\w+ gr[eo]ws? grown higher raising extend(?:s|ed)? lengthen\w* widen\w* "
    r"(?<!ticket_was_)(?<!issue_was_)(?<!\d_was_)raise[sd]? "
    r"dearer larger bigger longer(?<!no_longer) boost\w* (?:go(?:ing)?|gone)_up "
    r"jump(?:s|ed)? climb(?:s|ed)? doubl(?:es|ed) (?:went|goes|is|was|are|were)_up"
)
DOWN = any_of(
    r"fell fall(?:s|en|ing)? decreas\w+ drop(?:s|ped)? declin\w+ lower(?:s|ed)? reduc\w+ shorten\w* narrow(?:s|ed) "
    r"fewer(?!_than) cheaper down_to smaller shorter (?:go(?:ing)?|gone)_down shr[aiu]nks? cuts?(?!.off) halv(?:es|ed) "
    r"(?:went|goes|is|was|are|were)_down"
)
EXCLUDES = any_of(
    r"exclusion screen\w*_out disregard\w* "
    r"exclud\w+ filter\w*_out (?:leaves?|left)_out omit\w* ignor\w+ skip\w* discard\w* drop(?:s|ped)? remov\w+"
)
INCLUDES = any_of(
    r"includ\w+ keeps? kept only select(?:s|ed) restrict\w* limit(?:s|ed) retain\w* counts? returns? requires? "
    r"counted covers? covered (?:brought|stays?|lets?)_in picks?_up qualif(?:y|ies)"
)
ADDS = any_of(r"add(?:s|ed|ing)? introduc\w+ insert(?:s|ed) gain(?:s|ed) put_into")
REMOVES = any_of(r"remov\w+ delet\w+ drop(?:s|ped)? no_longer loses lost t(?:aken|ook|akes)_out lift(?:s|ed)")
NEGATION = re.compile(
    r"\b(?:not(?! only)|no(?! (?:more|less|fewer|later|earlier) than|\.)|never|cannot|without|neither|nor|other than"
    r"|except|unless|non)\b|n['’]t\b|<>|!=",
    re.IGNORECASE,
)


def _pairs(*pairs: tuple[str, str]) -> tuple[tuple[re.Pattern[str], re.Pattern[str]], ...]:
    return tuple((any_of(one), any_of(other)) for one, other in pairs)


_GREAT = "(?:newest|latest|largest|highest|biggest|longest|most_recent(?:ly)?)"
_SMALL = "(?:oldest|earliest|smallest|lowest|shortest|least_recent(?:ly)?)"
OPPOSITES_IN_CODE = _pairs(
    (
        rf"ascending increasing {_SMALL}_(?:\S*_){{0,3}}first {_SMALL}_to_{_GREAT}",
        rf"descending decreasing {_GREAT}_(?:\S*_){{0,3}}first {_GREAT}_to_{_SMALL}",
    ),
    (rf"min minimum ascending {_SMALL}", rf"max maximum descending {_GREAT}"),
    (r"left(?:_outer)?[_-]join\w*", r"inner[_-]join\w* right_join\w*"),
    (r"sum(?:s|med)?", r"avg averag\w+"),
    (r"plus", r"minus subtract\w*"),
    (r"multipl(?:y|ies|ied)", r"divid(?:es?|ed)"),
    (
        r"true enabl\w+ (?:turn|switch)\w*_(?:\S*_){0,3}on",
        r"false disabl\w+ (?:turn|switch)\w*_(?:\S*_){0,3}off",
    ),
)
OPPOSITES = (
    (UP, DOWN),
    OPPOSITES_IN_CODE[0],
    *_pairs(
        (r"includ(?:es?|ed)", r"exclud(?:es?|ed)"),
        ("before", "after"),
        (r"add(?:s|ed)", r"remov(?:es|ed)"),
        ("minimum smallest lowest earliest", "maximum largest highest latest"),
        (
            r"overstat\w+ over-?count\w* inflated too_(?:high|large|much|many) (?:more_than|above)(?!_[$€£]?\d)",
            r"understat\w+ under-?count\w* too_(?:low|small|little|few) (?:less_than|below)(?!_[$€£]?\d)",
        ),
        (r"enabl\w+", r"disabl\w+"),
        ("kept preserved retained", "deleted purged"),
        ("true(?!_\\w)", "false(?!_\\w)"),
        ("upstream", "downstream"),
        (r"approved accepted", r"rejected declined"),
        (r"passed succe(?:eded|ss)", "failed"),
        ("open unresolved", "closed resolved"),
        ("blocks", "blocked_by"),
    ),
)
_CLAUSE_END = re.compile(r"[;,]|\b(?:and|but|while)\b")
_A_VERB = re.compile(rf"\b(?:is|are|was|were|has|have|must)\b|{INCLUDES.pattern}|{EXCLUDES.pattern}", re.IGNORECASE)
_LEFT_OUT = re.compile(
    r"\b(?:is|are|was|were|gets?|be|been)(?: now| still| all)? "
    r"(?:(?:not|never|no longer) \w+(?:ed|pt)|excluded|(?:filtered|left|screened) out|dropped|ignored|removed|skipped"
    r"|omitted|discarded)\b"
    r"|\b(?:do(?:es)?(?: not|n['’]t)|no longer|never) (?:count|appear|qualify|show|earn|make it)"
    r"|\b(?:earn|get)s? nothing"
)


def reversals(text: str, position: int) -> int:
    """How many words that exclude or negate bear on what stands at this position."""
    start = max([0, *(match.end() for match in _CLAUSE_END.finditer(text, 0, position))])
    # In "a and b are left out", the verb of the last holds for the first.
    ends = (match.start() for match in _CLAUSE_END.finditer(text, position))
    end = next((end for end in ends if start or _A_VERB.search(text, 0, end)), len(text))
    verbs = sorted(
        (m.start(), words is EXCLUDES) for words in (EXCLUDES, INCLUDES) for m in words.finditer(text, 0, position)
    )
    # In "excludes a, b and c", the verb of the first clause holds for the others, and so does "not" in a list.
    excludes = any(is_out for _, is_out in [verb for verb in verbs if verb[0] >= start] or verbs[-1:])
    is_listed = not re.search(r"[a-z]{2} ", text[start:position])
    negations = NEGATION.findall(text[max(0, start - 60) if is_listed else start : position])
    return excludes + len(negations) + bool(_LEFT_OUT.search(text, position, end))
