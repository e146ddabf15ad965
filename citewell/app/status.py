"""What `status` reports."""

from pathlib import Path
from typing import Any

from citewell.app.sync_standing import sync_standing
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.stores.savings import savings
from citewell.stores.sync_status import sync_problems

_GROUPS_LISTED = 10
_JOBS_LISTED = 20


def status_of(workspace: Workspace, principal: Principal, all_duplicates: bool = False) -> dict[str, Any]:
    """Jobs cover texts whoever may read them, so only the owner hears of them."""
    counts = workspace.catalog.counts(principal)
    collections = workspace.collections.listed(principal)
    jobs = workspace.jobs.counts() if principal.is_owner else {}
    failed_jobs = workspace.jobs.listed(["failed"], _JOBS_LISTED) if principal.is_owner else []
    return {
        "home": str(workspace.home),
        **counts,
        "collections": {collection.name: collection.documents for collection in collections},
        "paths": [path for path in counts["paths"] if not Path(path).is_relative_to(workspace.uploads_folder)],
        **workspace.catalog.filter_values(principal).model_dump(exclude={"collections"}),
        "pending_approval": sum(collection.pending for collection in collections),
        "withdrawn": sum(collection.withdrawn for collection in collections),
        "duplicates": savings(workspace.database, principal, None if all_duplicates else _GROUPS_LISTED),
        "file_problems": workspace.catalog.file_problems(principal),
        "connectors": sync_standing(workspace, principal),
        "sync_problems": sync_problems(workspace.database) if principal.is_owner else [],
        "jobs": jobs,
        "failed_jobs": [job.model_dump() for job in failed_jobs],
        "chat_model": workspace.settings.model.name,
        "sources": workspace.source_names(principal),
        "problems": workspace.problems(),
    }
