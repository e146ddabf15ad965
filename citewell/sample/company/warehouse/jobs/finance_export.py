"""Write recent daily totals to the folder that the ledger imports from."""

import csv
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb

LOOKBACK_DAYS = 40  # enough to cover month-end close
DELIMITER = ";"  # the ledger's importer insists, see DATA-398

QUERY = """
    select report_date, order_count, round(net_revenue, 2)
    from marts.fct_daily_revenue
    where report_date > ?
    order by report_date
"""


def export_daily_revenue(database: Path, outbox: Path, today: date) -> Path:
    """Write today's file, or fail rather than send yesterday's numbers again."""
    with duckdb.connect(str(database), read_only=True) as connection:
        since = today - timedelta(days=LOOKBACK_DAYS)
        rows = connection.execute(QUERY, [since]).fetchall()
    if not rows or rows[-1][0] != today:
        raise RuntimeError(f"no revenue row for {today}, has the build finished?")

    target = outbox / f"larkspout_revenue_{today:%Y%m%d}.csv"
    partial = target.with_suffix(".part")
    with partial.open("w", newline="", encoding="utf-8") as handle:
        writer = csv.writer(handle, delimiter=DELIMITER)
        writer.writerow(["report_date", "order_count", "net_revenue"])
        writer.writerows(rows)
    return partial.replace(target)


if __name__ == "__main__":
    export_daily_revenue(Path(sys.argv[1]), Path(sys.argv[2]), datetime.now(UTC).date())
