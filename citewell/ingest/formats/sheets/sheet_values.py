"""A saved number as its format shows it, except that nothing is rounded away and dates are in ISO form."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from citewell.ingest.formats.emphasis import struck
from citewell.ingest.formats.sheets.grid import Cell

_EAST_ASIAN_DATES = frozenset([*range(27, 37), *range(50, 59)])
# Their currency sign is that of the reader's machine, not of the file.
_LOCAL_CURRENCY = frozenset([5, 6, 7, 8, 42, 44])
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<bare>.)'
)
_DIGITS = re.compile(r"[#0?,]*[#0?](?:\.[#0?]*)?|\.[#0?]+")
_DIGIT_MARKS = frozenset("#0?,.")
_WORD = re.compile(r"\w+")
_RISE = re.compile("[+▲△▴↑⬆]")


class _Section(NamedTuple):
    prefix: str
    digits: str
    suffix: str
    is_percent: bool


@dataclass(frozen=True)
class _Layout:
    prefix: str = ""
    suffix: str = ""
    whole_digits: int = 1
    decimals: int = 0
    is_grouped: bool = False
    is_percent: bool = False


@dataclass(frozen=True)
class Style:
    number_format: str = "General"
    is_bold: bool = False
    is_struck: bool = False

    def applied_to(self, cell: Cell) -> Cell:
        """Text with struck words of its own is left as it is, since their font replaces the cell's."""
        return cell._replace(text=struck(cell.text)) if self.is_struck and "~~" not in cell.text else cell


def built_in_format(number: int) -> str:
    if number in _LOCAL_CURRENCY:
        return "#,##0.00" if number in (7, 8, 44) else "#,##0"
    return "yyyy-mm-dd" if number in _EAST_ASIAN_DATES else BUILTIN_FORMATS.get(number, "General")


def truth(value: bool, style: Style) -> Cell:
    return Cell("TRUE" if value else "FALSE", "truth", style.is_bold)


def shown(value: float, style: Style, counts_from_1904: bool) -> Cell:
    if not math.isfinite(value):
        return Cell("#NUM!", "unknown")
    is_date, is_duration = _time_kind(style.number_format)
    if is_date and (value >= 0 or is_duration):
        with suppress(OverflowError, ValueError):
            moment = from_excel(value, MAC_EPOCH if counts_from_1904 else WINDOWS_EPOCH, timedelta=is_duration)
            return Cell(iso_form(moment), "date", style.is_bold)
    layout = _layout(style.number_format, 0 if value > 0 else 1 if value else 2)
    digits = _digits(abs(value), layout.is_percent)
    if "e" not in digits:
        whole, _, decimals = digits.partition(".")
        whole = f"{int(whole):,}" if layout.is_grouped else whole.zfill(layout.whole_digits)
        digits = f"{whole}.{decimals.ljust(layout.decimals, '0')}".removesuffix(".")
    text = f"{'-' if value < 0 else ''}{layout.prefix}{digits}{layout.suffix}"
    return Cell(text, "percent" if layout.is_percent else "number", style.is_bold)


def iso_form(moment: object) -> str:
    if isinstance(moment, timedelta):
        minutes, seconds = divmod(round(abs(moment.total_seconds())), 60)
        return f"{'-' if moment.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(moment, datetime) and moment.time() == time():
        return moment.date().isoformat()
    if isinstance(moment, datetime | time):
        precision = "milliseconds" if moment.microsecond else "seconds" if moment.second else "minutes"
        return moment.isoformat(timespec=precision).replace("T", " ")
    return str(moment)


def _digits(value: float, is_percent: bool) -> str:
    """Excel keeps 15 digits. A difference such as 100.1 - 100 has noise in the last of those too."""
    if value.is_integer() and value < 2**53:
        return str(int(value) * (100 if is_percent else 1))
    if math.isclose(rounded := round(value, 8), value, rel_tol=1e-12):
        value = rounded
    exact = Decimal(f"{value:.15g}").scaleb(2 if is_percent else 0)
    return f"{exact:f}" if -12 < exact.adjusted() < 21 else f"{exact:e}"


@lru_cache(maxsize=1024)
def _time_kind(number_format: str) -> tuple[bool, bool]:
    return is_date_format(number_format), is_timedelta_format(number_format)


@lru_cache(maxsize=1024)
def _layout(number_format: str, section: int) -> _Layout:
    """That of positive numbers. One that scales, has conditions or splits the digits is not followed.

    `section` is the part of the format that shows this number: 1 for a negative one, and 2 for zero.
    """
    (prefix, digits, suffix, is_percent), *_ = sections = list(_sections(number_format))
    if not _DIGITS.fullmatch(digits) or re.search(r"\[[<>=]", number_format) or re.search(r"[-(\d]", prefix[:1]):
        return _Layout(suffix="%" * is_percent, is_percent=is_percent)
    if 0 < section < len(sections) and (own := sections[section]).digits:
        prefix, suffix = _without_signs_of_gain(prefix, suffix, f"{own.prefix} {own.suffix}")
    whole, _, decimals = digits.partition(".")
    return _Layout(prefix.lstrip(), suffix.rstrip(), whole.count("0"), decimals.count("0"), "," in whole, is_percent)


def _without_signs_of_gain(prefix: str, suffix: str, other: str) -> tuple[str, str]:
    """Such as "+", or a "profit" in whose place the other section says "loss". A unit holds for every number."""
    words, others = set(_WORD.findall(f"{prefix} {suffix}")), set(_WORD.findall(other))
    replaced = words - others if others - words else set()

    def kept(affix: str) -> str:
        return _WORD.sub(lambda word: "" if word[0] in replaced else word[0], _RISE.sub("", affix))

    return kept(prefix), kept(suffix)


def _sections(number_format: str) -> Iterator[_Section]:
    prefix = digits = suffix = ""
    is_percent = False
    for token in _TOKEN.finditer(number_format):
        literal = token[token.lastgroup] if token.lastgroup else ""
        is_percent |= token["bare"] == "%"
        if token["bare"] == ";":
            yield _Section(prefix, digits, suffix, is_percent)
            prefix, digits, suffix, is_percent = "", "", "", False
        elif token["bare"] in _DIGIT_MARKS:
            digits += "!" if suffix else literal
        elif digits:
            suffix += literal
        else:
            prefix += literal
    yield _Section(prefix, digits, suffix, is_percent)
