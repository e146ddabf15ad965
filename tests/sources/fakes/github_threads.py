"""The fake GitHub's issues and pull requests."""

from tests.sources.fakes.service import route


class ThreadRoutes:
    @route("GET", "/repos/{owner}/{repo}/issues")
    def issues(self, request, *name):
        repo = self.repo_at(request, *name)
        if not repo.flags["has_issues"]:
            raise self.error(410, "Issues are disabled for this repo")
        return self.page(request, _chosen(request, repo.threads.values()), lambda row: self.shapes.issue(repo, row))

    @route("GET", "/repos/{owner}/{repo}/pulls")
    def pulls(self, request, *name):
        repo = self.repo_at(request, *name)
        rows = _chosen(request, (thread for thread in repo.threads.values() if thread["is_pull"]))
        return self.page(request, rows, lambda row: self.shapes.pull(repo, row))

    @route("GET", "/repos/{owner}/{repo}/issues/comments")
    def all_comments(self, request, *name):
        repo = self.repo_at(request, *name)
        return self._remarks(request, repo, repo.threads.values(), "comments")

    @route("GET", "/repos/{owner}/{repo}/pulls/comments")
    def all_review_comments(self, request, *name):
        repo = self.repo_at(request, *name)
        return self._remarks(request, repo, repo.threads.values(), "review_comments")

    @route("GET", "/repos/{owner}/{repo}/issues/{number}")
    def issue(self, request, *address):
        return self.shapes.issue(*self._thread(request, *address))

    @route("GET", "/repos/{owner}/{repo}/pulls/{number}")
    def pull(self, request, *address):
        return self.shapes.pull(*self._thread(request, *address), is_full=True)

    @route("GET", "/repos/{owner}/{repo}/issues/{number}/comments")
    @route("GET", "/repos/{owner}/{repo}/pulls/{number}/comments")
    @route("GET", "/repos/{owner}/{repo}/pulls/{number}/reviews")
    def remarks(self, request, *address):
        repo, thread = self._thread(request, *address)
        kind = request.path.rpartition("/")[2]
        is_on_lines = kind == "comments" and request.path.split("/")[-3] == "pulls"
        return self._remarks(request, repo, [thread], "review_comments" if is_on_lines else kind)

    @route("GET", "/repos/{owner}/{repo}/pulls/{number}/files")
    def pull_files(self, request, *address):
        repo, thread = self._thread(request, *address)
        changes = {change["filename"]: change for sha in thread["commits"] for change in repo.changes(sha)}
        return self.page(request, list(changes.values()), lambda change: self.shapes.change(repo, change))

    @route("GET", "/repos/{owner}/{repo}/commits/{sha}/pulls")
    def pulls_of_commit(self, request, owner, name, sha):
        repo = self.repo_at(request, owner, name)
        rows = [thread for thread in repo.threads.values() if sha in thread.get("commits", ())]
        return self.page(request, rows, lambda row: self.shapes.pull(repo, row))

    def _thread(self, request, owner, name, number):
        repo, number = self.repo_at(request, owner, name), int(number)
        if moved := repo.gone.get(number):
            raise self.error(301, "Moved", {"Location": f"{self.url}/repos/{moved[0].name}/issues/{moved[1]}"})
        if number not in repo.threads:
            raise self.error(410, "This issue was deleted") if number in repo.gone else self.error(404, "Not Found")
        return repo, repo.threads[number]

    def _remarks(self, request, repo, threads, kind):
        def is_shown(said):
            is_pending = said.get("review", said).get("state") == "PENDING"
            is_new = said["updated_at"] >= request.query.get("since", "")
            return is_new and (not is_pending or said["author"] == request.login)

        rows = [(thread, said) for thread in threads for said in thread[kind] if is_shown(said)]
        return self.page(request, rows, lambda row: self.shapes.remark(repo, *row))


def _chosen(request, threads):
    query = {"state": "open", "sort": "created", "direction": "desc", "since": ""} | request.query
    rows = [t for t in threads if query["state"] in ("all", t["state"]) and t["updated_at"] >= query["since"]]
    return sorted(rows, key=lambda thread: thread[f"{query['sort']}_at"], reverse=query["direction"] == "desc")
