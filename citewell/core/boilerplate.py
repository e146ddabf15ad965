"""Licence headers, banners and export stamps: lines at the edges of a text that say nothing of their own."""

import re

_REACH = 2500  # characters from either edge
_DECORATION = " \t#*_>/-=!<[](){}|;'\"%~."
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d? {_MONTH},? \d{{4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:(?:T|,? | at )\d\d?:\d\d(?::\d\d)? ?(?:[ap]m|z|utc)?)?"
)
_NAME = r"(?:(?!all rights|no[nt]?\b)(?-i:[A-Z])[\w&'.-]*+,? ?){1,5}"
_BANNER = (
    r"(?:strictly |company |highly |private (?:and|&) )?(?:confidential|proprietary)|all rights reserved"
    r"|(?:for )?internal (?:use(?: only)?|only|document)|uncontrolled (?:copy|when printed|if printed)"
    r"|(?:do not|not to) (?:distribute|forward|share|copy)(?: externally| outside (?:of )?the company)?"
    r"|not for (?:external )?distribution"
)
_TOOL = r"(?:the )?(?:\w+ )?(?:confluence|notion|sharepoint|google (?:docs|drive)|wiki|intranet)"
_STAMP = (
    r"(?:this (?:page|document) was |document )?(?:exported|printed|downloaded|copied|generated|retrieved)(?=:? \w)"
    rf"(?: (?:from|by) {_TOOL})?(?: by {_NAME})?(?:(?::| on| at)? ?{_DATE})?(?: by {_NAME})?"
    rf"|last (?:updated|modified|edited)(?::| on)? {_DATE}(?: by {_NAME})?"
)
_PHRASE = (
    rf"(?:copyright|©|c\))(?: ?(?:\(c\)|©))? ?(?:19|20)\d\d(?: ?[-–,] ?(?:\d{{4}}|present))*"
    rf",? ?(?:by |the )?(?:{_NAME})?"
    rf"|(?:{_NAME})?(?:{_BANNER})|{_STAMP}|page \d+ of \d+"
    r"|spdx-license-identifier: [\w.+ -]+|sent from my \w+"
    r"|licensed under the [\w. -]{1,30} licen[cs]e(?:, version [\d.]+)?"
    r"|(?:this file (?:is|was) )?(?:auto-?generated|generated automatically)|do not edit(?: by hand| this file)?"
    r"|(?:caution: )?this e-?mail originated from outside[^\d]{0,250}"
    r"|this (?:e-?mail|message|document)[a-z (),]{0,50} (?:is|are|may be|contains?|may contain) "
    r"(?:strictly )?(?:confidential|privileged|proprietary|intended (?:solely|only))[^\d_]{0,600}"
)
_PHRASES = re.compile(rf"(?:{_PHRASE})(?![\w'])(?:[\s.,:;|–—·•/-]|\band\b)*", re.IGNORECASE)
# Every phrase holds one of these, which are far quicker to look for.
_HINTS = (
    *("copyright", "©", "c)", "confidential", "propriet", "privileg", "reserved", "internal", "uncontrolled"),
    *("not to", "not for", "do not", "exported", "printed", "downloaded", "copied", "generated", "retrieved"),
    *("last ", "page ", "licens", "sent from", "originated", "intended"),
)
_LICENCE = re.compile(
    r"\W*(?:licensed (?:under|to) the apache|permission is hereby granted|redistribution and use in source"
    r"|this (?:program|library|file) is free software).{100,1800}?"
    r"(?:limitations\W+under\W+the\W+license|dealings\W+in\W+the\W+software|possibility\W+of\W+such\W+damage"
    r"|gnu\.org/licenses)[^\n]{0,20}(?:\n|\Z)",
    re.IGNORECASE | re.DOTALL,
)


def own_span(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the boilerplate that opens and closes it. It is empty if there is nothing else."""
    first = position = start
    while position < min(end, start + _REACH):
        stop = text.find("\n", position, end) + 1 or end
        if licence := _LICENCE.match(text, position, min(end, position + _REACH)):
            first = stop = licence.end()
        elif _is_boilerplate(line := text[position:stop]) or (first > start and _is_rule(line)):
            first = stop
        elif not _is_rule(line):
            break
        position = stop
    last = position = end
    while position > max(first, end - _REACH):
        stop = text.rfind("\n", first, position - 1) + 1 or first
        if _is_boilerplate(line := text[stop:position]) or (last < end and _is_rule(line)):
            last = stop
        elif not _is_rule(line):
            break
        position = stop
    return first, last


def without_boilerplate(text: str) -> str:
    return text[slice(*own_span(text, 0, len(text)))].strip("\n")


def _is_rule(line: str) -> bool:
    """A blank line, a rule, or the edge of a comment."""
    return not line.strip(" \t\n#*_-=/<>!")


def _is_boilerplate(line: str) -> bool:
    if len(line) > 800 or not any(map(line.casefold().__contains__, _HINTS)):
        return False
    line, position = line.strip(_DECORATION + "\n").replace("**", ""), 0
    while position < len(line):
        if not (match := _PHRASES.match(line, position)):
            return False
        position = match.end()
    return True
