"""Which files of a checkout have their history read, in git's own patterns."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from citewell.lineage.paths import PROJECT_FILE, SQL_ENDINGS, YAML_ENDINGS, is_json, is_under


def pathspecs(top: str, roots: Collection[str], files: Collection[str]) -> list[str]:
    """All SQL that was ever under the roots, all that dbt reads in each project, and today's other files."""

    def relative(path: str) -> str:
        return "" if is_under(top, path) else Path(path).relative_to(top).as_posix()

    def beneath(folder: str, ending: str) -> str:
        escaped = re.sub(r"([*?\[\\])", r"\\\1", relative(folder))
        return f":(glob,icase){escaped}{'/' * bool(escaped)}**/*{ending}"

    folders = [root for root in roots if (is_under(top, root) or is_under(root, top)) and not Path(root).is_file()]
    projects = [os.path.dirname(path) for path in files if path.endswith(os.sep + PROJECT_FILE)]
    covered = [
        *((folder, (*SQL_ENDINGS, PROJECT_FILE)) for folder in folders),
        *(
            (folder, (*YAML_ENDINGS, ".csv", "models/**/*.py"))
            for folder in projects
            if any(is_under(folder, f) for f in folders)
        ),
    ]
    others = [
        path
        for path in files
        if not is_json(path)
        and not any(is_under(path, folder) and path.lower().endswith(endings) for folder, endings in covered)
    ]
    wide = {beneath(folder, ending) for folder, endings in covered for ending in endings}
    return sorted({*wide, *(f":(literal){relative(path)}" for path in others)}) or [":(literal).git"]
