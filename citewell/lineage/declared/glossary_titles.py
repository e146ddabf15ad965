"""Whether a file name, heading or key announces a glossary."""

import re

_SURE = frozenset({"glossary", "glossaries", "acronyms", "abbreviations", "datadictionary"})
_LIKELY = frozenset({"terms", "definitions", "vocabulary", "terminology", "jargon", "dictionary"})
# Words that leave `terms` meaning a glossary, as `payment` or `of service` do not.
_NEUTRAL = re.compile(
    r"a|z|and|of|our|the|list|key|common|commonly|used|business|data|domain|company|team|shared|internal|technical"
    r"|metrics?|kpis?|analytics|finance|financial|sales|marketing|product|reporting|warehouse|term|defined"
    r"|appendix|export|final|draft|copy|v?\d+"
)
_ABOUT_ONE = frozenset({"how", "to", "the", "for", "in", "about", "add", "adding", "update", "updating", "create"})


def _words(title: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title[:200]).lower()
    return re.findall(r"[^\W_]+", re.sub(r"data[\W_]+dictionary", "datadictionary", spaced))


def surely_names_glossary(title: str) -> bool:
    """`Acme glossary` and `Glossary of churn terms` are one; `How to edit the glossary` is about one."""
    words = _words(title)
    position = next((position for position, word in enumerate(words) if word in _SURE), None)
    if position is None or position > 4 or any(word in _ABOUT_ONE for word in words[1:position]):
        return False
    after = words[position + 1 :]
    is_subtitled = bool(after) and (after[0] in ("of", "for") or bool(re.search(r"[:(–—]| - ", title)))
    is_plain = all(word in _SURE | _LIKELY or _NEUTRAL.fullmatch(word) for word in after)
    return words[0] not in _ABOUT_ONE - {"the"} and (is_plain or is_subtitled)


def may_name_glossary(title: str) -> bool:
    words = _words(title)
    only_terms = all(word in _LIKELY or _NEUTRAL.fullmatch(word) for word in words)
    return surely_names_glossary(title) or (only_terms and not _LIKELY.isdisjoint(words))
