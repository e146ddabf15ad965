"""Invented tickets as evidence, in five layouts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from random import Random

from benchmarks.near_misses import facts
from benchmarks.near_misses.facts import FLIP, Change, Fact, Passage, swap, wrong

_GIVEN = ("Zorba", "Quilla", "Fenwick", "Ombra", "Tibbet", "Yarrow", "Plim", "Wrenna", "Juniper", "Dax")
_FAMILY = ("Testwood", "Mockridge", "Samplesby", "Fakeworth", "Dummery", "Stubbins", "Nullman", "Fixtura")
_PEOPLE = tuple(f"{given} {_FAMILY[index % len(_FAMILY)]}" for index, given in enumerate(_GIVEN))
_TABLES = ("fct_orders", "fct_refunds", "dim_customers", "stg_invoices", "daily_revenue", "stg_payments", "fct_trials")
_FAULTS = ("Duplicate rows", "Late loads", "Wrong currency codes", "Missing keys", "Stale totals")
_STATUSES = ("Reopened", "Blocked", "Done", "Escalated")
_WORDING = {
    "assignee": (
        "{key} is assigned to {assignee}.",
        "{assignee} is the assignee of {key}.",
        "The person assigned to ticket {key} is {assignee}.",
        "Work on {key} has been given to {assignee}.",
        "{assignee} is responsible for handling {key}.",
    ),
    "reporter": (
        "{reporter} reported {key}.",
        "{key} was raised by {reporter}.",
        "Ticket {key} was filed by {reporter} on {created}.",
        "It was {reporter} who opened {key}.",
        "The report in {key} came from {reporter}.",
    ),
    "created": (
        "{key} was opened on {created}.",
        "Ticket {key} dates from {created}.",
        "On {created}, {key} was filed.",
        "The creation date of {key} is {created}.",
        "{key} was first logged on {created}.",
    ),
    "due": (
        "{key} is due on {due}.",
        "The deadline for {key} is {due}.",
        "{key} has a due date of {due}.",
        "{due} is the date set for finishing {key}.",
        "Ticket {key} falls due on {due}.",
    ),
    "status": (
        "{key} is marked as {status}.",
        "The status of {key} is {status}.",
        "Ticket {key} currently shows as {status}.",
        "{key} is in the {status} state.",
        "The tracker lists {key} as {status}.",
    ),
    "impact": (
        "{key} reports that revenue was [overstated|understated] by {amount}.",
        "The fault in {key} made revenue {amount} too [high|low].",
        "According to {key}, reported revenue was {amount} [more|less] than it should have been.",
        "{key} puts the revenue error at {amount}.",
        "Revenue came out {amount} [above|below] the true figure because of the problem in {key}.",
    ),
    "rows": (
        "{key} affects {rows} rows.",
        "The problem in {key} touched {rows} rows of {table}.",
        "{rows} records in {table} were affected, according to {key}.",
        "Ticket {key} counts {rows} affected records.",
        "The number of rows hit by {key} is {rows}.",
    ),
    "window": (
        "The fix for {key} [raised|lowered] the lookback window from {old} to {new}.",
        "Under {key}, the lookback window was [extended|shortened] to {new}.",
        "Before the fix for {key}, the lookback window was {old}.",
        "{key} changed the lookback window from {old} to {new}.",
        "[After|Before] the fix for {key}, the lookback window stood at {new}.",
    ),
}


@dataclass(frozen=True)
class _Ticket:
    key: str
    fault: str
    table: str
    status: str
    reporter: str
    assignee: str
    created: date
    due: date
    rows: int
    amount: int
    understated: bool
    old: int
    new: int

    def fields(self) -> dict[str, object]:
        return {
            "Key": self.key,
            "Summary": f"{self.fault} in {self.table}",
            "Status": self.status,
            "Reporter": self.reporter,
            "Assignee": self.assignee,
            "Created": str(self.created),
            "Due": str(self.due),
            "Rows affected": self.rows,
            "Impact": f"revenue {'understated' if self.understated else 'overstated'} by ${self.amount:,}",
            "Fix applied": f"lookback window {self.old} days -> {self.new} days",
        }

    def spelled(self, style: int) -> dict[str, str]:
        return {
            **{slot: getattr(self, slot) for slot in ("key", "table", "reporter", "assignee")},
            **{slot: facts.spell_date(getattr(self, slot), style) for slot in ("created", "due")},
            **{slot: facts.spell_span(getattr(self, slot), "day", style) for slot in ("old", "new")},
            "status": self.status.lower(),
            "rows": f"{self.rows:,}",
            "amount": facts.spell_money(self.amount, style),
        }


def _invent(rng: Random) -> list[_Ticket]:
    """Four tickets that share no value, so that one's value is always wrong for another."""
    project, first = rng.choice(("DQ", "DATA", "FIN", "ANL")), rng.randrange(100, 4000)
    start = date(2025, 1, 1) + timedelta(days=rng.randrange(500))
    people, tables, statuses = rng.sample(_PEOPLE, 8), rng.sample(_TABLES, 4), rng.sample(_STATUSES, 4)
    opened, due = rng.sample(range(0, 20, 2), 4), rng.sample(range(24, 60, 2), 4)
    rows, amounts = rng.sample(range(120, 60_000, 10), 4), rng.sample(range(11, 99), 4)
    windows, scale = rng.sample((2, 3, 5, 7, 10, 14, 21, 28, 45, 90), 8), rng.choice((1000, 100_000))
    return [
        _Ticket(
            key=f"{project}-{first + offset}",
            fault=rng.choice(_FAULTS),
            table=tables[index],
            status=statuses[index],
            reporter=people[index],
            assignee=people[index + 4],
            created=start + timedelta(days=opened[index]),
            due=start + timedelta(days=due[index]),
            rows=rows[index],
            amount=amounts[index] * scale,
            understated=rng.random() < 0.5,
            old=windows[index],
            new=windows[index + 4],
        )
        for index, offset in enumerate(rng.sample(range(30), 4))
    ]


def _lines(line: str, tickets: list[_Ticket]) -> str:
    return "\n\n".join("\n".join(line.format(*field) for field in ticket.fields().items()) for ticket in tickets)


def _json(tickets: list[_Ticket]) -> str:
    records = [{name.lower().replace(" ", "_"): value for name, value in t.fields().items()} for t in tickets]
    return json.dumps(records if len(records) > 1 else records[0], indent=2)


def _table(tickets: list[_Ticket]) -> str:
    heading = list(tickets[0].fields())
    rows = [heading, ["---"] * len(heading), *(list(map(str, ticket.fields().values())) for ticket in tickets)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _prose(tickets: list[_Ticket]) -> str:
    return "\n\n".join(
        f"# {t.key}: {t.fault} in {t.table} ({t.status})\n\n"
        f"{t.reporter} created this ticket on {facts.spell_date(t.created, 2)} after finding {t.rows} bad rows. "
        f"They left {t.fields()['Impact']}. It is due {facts.spell_date(t.due, 2)}.\n\nComments\n"
        f"{t.reporter} ({t.created + timedelta(days=1)}): Assigning this to {t.assignee}.\n"
        f"{t.assignee} ({t.created + timedelta(days=3)}): Fix is in. The lookback window was {t.old} days; "
        f"I have set it to {t.new} days."
        for t in tickets
    )


def _facts(tickets: list[_Ticket], shown: int, text: str, style: int) -> Iterator[Fact]:
    ticket, values = tickets[0], tickets[0].spelled(style)
    kinds = dict.fromkeys(("key", "table", "reporter", "assignee", "status"), "name")
    kinds |= dict.fromkeys(("created", "due"), "date") | dict.fromkeys(("rows", "amount", "old", "new"), "number")
    changes = [FLIP, swap(values, "old", "new")]
    for index, other in enumerate(tickets[1:], 1):
        changes += [Change(kind, {slot: other.spelled(style)[slot]}, index < shown) for slot, kind in kinds.items()]
    for pair in (("reporter", "assignee"), ("created", "due"), ("old", "new")):
        changes += [Change(kinds[slot], {slot: values[twin]}, True) for slot, twin in (pair, pair[::-1])]
    changes += wrong("number", "rows", [f"{ticket.rows * 10:,}"], text)
    for topic, phrasings in _WORDING.items():
        if topic != "window":
            yield Fact(topic, phrasings, values, changes, ticket.understated)
            continue
        # "from 7 days to 7 days" is wrong without any evidence.
        twins = ({"old": values["new"]}, {"new": values["old"]})
        both = [phrasing for phrasing in phrasings if "{old}" in phrasing and "{new}" in phrasing]
        lowered = ticket.new < ticket.old
        yield Fact(topic, both, values, [change for change in changes if change.values not in twins], lowered)
        yield Fact(topic, phrasings[1:3], values, changes, lowered)
        yield Fact(topic, phrasings[4:], values, changes)


def ticket_passages(rng: Random) -> Iterator[Passage]:
    while True:
        tickets = _invent(rng)
        layout = rng.choice((partial(_lines, "{}: {}"), partial(_lines, "- **{}**: {}"), _json, _table, _prose))
        shown = 3 if layout is _table else rng.choice((1, 1, 2))
        text = layout(rng.sample(tickets[:shown], shown))
        yield Passage(text, list(_facts(tickets, shown, text, rng.randrange(4))))
