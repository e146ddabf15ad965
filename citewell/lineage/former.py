"""Tables that a question names but that are gone: renamed since, or removed."""

from citewell.core.names import identifiers
from citewell.core.periods import spelled
from citewell.core.report import Point, Report
from citewell.lineage.citing import commit_uri, hit
from citewell.lineage.model import Lineage
from citewell.lineage.paths import SQL_ENDINGS, stem_of
from citewell.lineage.timeline import Timeline
from citewell.lineage.vocabulary import Subject


def former_table(text: str, today: Lineage, timeline: Timeline) -> Subject | Report | None:
    """A renamed table under its present name, or the report of its removal."""
    names = {name.lower() for name in identifiers(text)}
    for landing in reversed(list(timeline.landings()) if names else []):
        for change in landing.commit.files:
            name, commit = stem_of(change.old_path), landing.commit
            if name not in names or not change.old_path.lower().endswith(SQL_ENDINGS):
                continue
            paths = set(timeline.paths_of(change.old_path))
            if heirs := [(table.key, "") for table in today.built_by(paths)]:
                return Subject(name, tuple(heirs))
            if not change.after:
                path, short = landing.relative(change.old_path), commit.hash[:8]
                said = f"{path} was removed on {spelled(commit.time.date())} by commit {short}, of {commit.author}."
                found = hit(commit.hash, commit_uri(landing, None), f"Commit {short}", f"commit {short}, {path}", said)
                return Report(hits=(found,), points=(Point(aspect="reading", evidence_id=found.id, quote=said),))
    return None
