"""The days to look at for a question about a change that gives no date."""

import re
from datetime import datetime, timedelta

from citewell.core.history import Commit
from citewell.core.names import contains_literal
from citewell.core.periods import Period
from citewell.lineage.model import Lineage
from citewell.lineage.timeline import Timeline
from citewell.lineage.vocabulary import Subject

_RECENT_DAYS = 14
_LATEST = re.compile(r"\b(?:last|latest|most recent(?:ly)?)\b", re.IGNORECASE)
_WHEN_ADDED = re.compile(r"\W*when\b.*\b(?:add|added|introduced?)\b", re.IGNORECASE)


def period_meant(question: str, subject: Subject, today: Lineage, timeline: Timeline, now: datetime) -> Period | None:
    """None if it asks when a column was added, and no commit brings its name into its table's files."""
    paths = timeline.all_paths_of(path for key, _ in subject.targets for path in today.tables[key].files)
    commits = [landing.commit for landing in timeline.landings() if landing.commit.time <= now]
    commits = [commit for commit in commits if any(change.path in paths for change in commit.files)]

    def adds(commit: Commit, column: str) -> bool:
        changes = [change for change in commit.files if change.path in paths]
        before, after = (
            any(contains_literal(timeline.memo.text(version) or "", column) for version in versions if version)
            for versions in ([change.before for change in changes], [change.after for change in changes])
        )
        return after and not before

    if _WHEN_ADDED.match(question):
        columns = [column for _, column in subject.targets if column]
        commits = [commit for commit in commits if any(adds(commit, column) for column in columns)]
        if not commits:
            return None
    elif not (commits and _LATEST.search(question)):
        return Period(now.date() - timedelta(_RECENT_DAYS), now.date(), "between")
    day = max(commit.time.astimezone(now.tzinfo).date() for commit in commits)
    return Period(day, day, "between")
