"""Tries again what has failed."""

from pathlib import Path

from citewell.app.ingesting import Filing, new_reader, read_paths
from citewell.app.working import work_off
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from citewell.ingest.report import Problem, Progress
from citewell.lineage.paths import nearest
from citewell.stores.writer import DbWriter

_MOST_LISTED = 1000


def retry(workspace: Workspace, job_id: str | None, progress: Progress) -> tuple[int, list[Problem]]:
    """One job, or all failed jobs and files. Says how many were tried, and what failed again."""
    count, failed = workspace.jobs.retry(job_id), []
    files = [problem["path"] for problem in workspace.catalog.file_problems(OWNER) if problem["kind"] == "failed"]
    if workspace.database.is_shared:  # an upload is a file only while its job runs
        files = [file for file in files if not Path(file).is_relative_to(workspace.uploads_folder)]
    if files and job_id is None:
        writer = DbWriter(workspace.database)
        writer.forget_refusals()
        # By way of the paths they were ingested under: a file that is named stops following its folder's readers.
        roots = {root: root for root in writer.roots()}
        paths = sorted({Path(root) for file in files if (root := nearest(roots, file))})
        with new_reader(workspace) as reader:
            failed = read_paths(workspace, reader, paths, Filing(), progress).failed
        count += len(set(files))
    work_off(workspace, progress, uploads=True)
    # From the queue, as another worker may have been the one to try.
    jobs = [job for job in workspace.jobs.listed(["failed"], _MOST_LISTED) if job_id in (None, job.id)]
    return count, failed + [Problem(path=job.subject, reason=job.error) for job in jobs]
