from datetime import date

import pytest

from citewell import CitewellError
from citewell.core.periods import period_of, period_phrase

TODAY = date(2026, 3, 12)


@pytest.mark.parametrize(
    ("words", "period"),
    [
        ("last Tuesday", "Tuesday 10 March 2026"),
        ("on Thursday", "Thursday 12 March 2026"),
        ("last Thursday", "Thursday 5 March 2026"),
        ("since 9 March 2026", "since Monday 9 March 2026"),
        ("around August 30, 2024", "around Friday 30 August 2024"),
        ("on the 14th of October", "Tuesday 14 October 2025"),
        ("on 2026-03-10T08:00", "Tuesday 10 March 2026"),
        ("on 25/02/2026", "Wednesday 25 February 2026"),
        ("on 10 March last year", "Monday 10 March 2025"),
        ("on Tuesday last week", "Tuesday 3 March 2026"),
        ("last Tue", "Tuesday 10 March 2026"),
        ("on 10-Mar-2026", "Tuesday 10 March 2026"),
        ("on the 25th", "Wednesday 25 February 2026"),
        ("on 2/25", "Wednesday 25 February 2026"),
        ("over the weekend", "Saturday 7 March 2026 to Sunday 8 March 2026"),
        ("in Q4", "Wednesday 1 October 2025 to Wednesday 31 December 2025"),
        ("last quarter", "Wednesday 1 October 2025 to Wednesday 31 December 2025"),
        ("two months ago", "Thursday 1 January 2026 to Saturday 31 January 2026"),
        ("in early March", "Sunday 1 March 2026 to Tuesday 10 March 2026"),
        ("between November and January", "Saturday 1 November 2025 to Saturday 31 January 2026"),
        ("from last week to now", "Monday 2 March 2026 to Thursday 12 March 2026"),
        ("two weeks ago", "Thursday 26 February 2026"),
        ("last week", "Monday 2 March 2026 to Sunday 8 March 2026"),
        ("in February", "Sunday 1 February 2026 to Saturday 28 February 2026"),
        ("between 3 and 5 March", "Tuesday 3 March 2026 to Thursday 5 March 2026"),
        ("from 28 December to 2 January", "Sunday 28 December 2025 to Friday 2 January 2026"),
    ],
)
def test_how_a_date_is_read(words, period):
    assert str(period_of(period_phrase(f"Why may sales_2024 have dropped {words}?"), TODAY)) == period


@pytest.mark.parametrize(
    ("words", "cause"),
    [("31 February 2026", "out of range"), ("03/04/2026", "either of two days"), ("soon", "write it as")],
)
def test_a_date_that_cannot_be_read_says_why(words, cause):
    with pytest.raises(CitewellError, match=cause):
        period_of(words, TODAY)
