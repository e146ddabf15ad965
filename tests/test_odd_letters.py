"""A pattern that ignores case takes a dotless i, a dotted I and a long s for plain letters, and `str.lower` does not."""

from datetime import date

import pytest

from citewell.agents.checking.details import parsed
from citewell.agents.checking.plain_words import plain_premise
from citewell.agents.checking.quantities import quantities_in, units_implied
from citewell.agents.checking.reading import read
from citewell.agents.checking.spans_of_time import stretches_asked
from citewell.agents.dates import days_named, with_dates
from citewell.agents.referents import with_referents
from citewell.core.access import Principal
from citewell.core.answer import Turn
from citewell.core.moments import days_in, weekdays_named
from citewell.core.periods import period_of
from tests.support.values import passage

TODAY = date(2026, 3, 12)
ODD = {"i": "\N{LATIN SMALL LETTER DOTLESS I}", "I": "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"}
ODD["s"] = "\N{LATIN SMALL LETTER LONG S}"
NAMES_A_JOB = [Turn(role="assistant", content="The job that builds orders is nightly_build.")]


def premise_of(condition):
    sql = passage(f"select 1 from t where kind {condition} 5", language="sql")
    return "excludes rows" in plain_premise(parsed("It excludes kind 5."), read(sql))


@pytest.mark.parametrize(
    ("reading", "text"),
    [
        (quantities_in, "sIx million minutes"),
        (units_implied, "wait_mIns and seconds"),
        (days_in, "1st september 2026"),
        (weekdays_named, "FRIDAY and Tuesday"),
        (days_named, "3 september"),
        (stretches_asked, "in september or the fIrst quarter"),
        (lambda text: period_of(text, TODAY), "last FRIDAY"),
        (lambda text: period_of(text, TODAY), "september 2025"),
        (lambda text: with_dates(text, TODAY), "yesterday"),
        (lambda text: with_referents(text, NAMES_A_JOB), "that pipeline"),
        (premise_of, "is not"),
    ],
)
def test_a_word_is_read_as_its_plain_spelling_is(reading, text):
    assert reading(text.translate(str.maketrans(ODD))) == reading(text)


def test_an_address_with_a_kelvin_sign_is_not_the_one_with_a_k():
    odd = Principal("kim@kiln.example".replace("k", "\N{KELVIN SIGN}"))
    assert odd.names_in_sources & Principal("kim@kiln.example").names_in_sources == {"*"}
    assert "émile@kiln.example" in Principal("Émile@Kiln.example").names_in_sources
