"""The fake GitHub's replies, with all the fields that GitHub's description requires."""

import zlib

_LONG_AGO = "2020-01-01T00:00:00Z"
_OF_A_USER = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_OF_A_REPO = """archive assignees blobs branches clone collaborators comments commits compare contents contributors
deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
languages merges milestones mirror notifications pulls releases ssh stargazers statuses subscribers subscription svn
tags teams trees"""
_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"


def user_id(login):
    return zlib.crc32(login.encode())


def urls(base, names):
    return {"url": base} | {f"{name}_url": f"{base}/{name}" for name in names.split()}


class Shapes:
    def __init__(self, web, api):
        self.web = web
        self.api = api

    def user(self, login):
        facts = {"login": login, "id": user_id(login or ""), "node_id": "U", "type": "User", "site_admin": False}
        return login and urls(f"{self.api}/users/{login}", _OF_A_USER) | facts | {"gravatar_id": None}

    def profile(self, login):
        unset = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
        counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
        own = dict.fromkeys(
            ("collaborators", "disk_usage", "owned_private_repos", "private_gists", "total_private_repos"), 0
        )
        own |= {"two_factor_authentication": True, "user_view_type": "private"}
        return self.user(login) | unset | counts | {"created_at": _LONG_AGO, "updated_at": _LONG_AGO} | own

    def repo(self, repo, is_full=False):
        return {
            **urls(self._api(repo), _OF_A_REPO),
            **dict.fromkeys((_COUNTS + " network_count subscribers_count" * is_full).split(), 0),
            **dict.fromkeys(("has_downloads", "has_projects", "has_wiki", "has_pages", "has_discussions"), False),
            **dict.fromkeys(("homepage", "language", "license")),
            **dict.fromkeys(("pushed_at", "created_at", "updated_at"), _LONG_AGO),
            **{"id": repo.id, "node_id": "R", "name": repo.name.partition("/")[2], "full_name": repo.name},
            **{"owner": self.user(repo.owner), "html_url": f"{self.web}/{repo.name}", "disabled": False},
            **{"private": repo.visibility != "public", "visibility": repo.visibility, "default_branch": repo.branch},
            **repo.flags,
        }

    def commit(self, repo, commit):
        url = f"{self._api(repo)}/commits/{commit['sha']}"
        person = {"name": commit["author"], "email": "dev@acme.example", "date": commit["date"]}
        own = {"author": person, "committer": person, "message": commit["message"], "comment_count": 0}
        return {
            **urls(url, "comments"),
            **{"sha": commit["sha"], "node_id": "C", "author": self.user("dev"), "committer": self.user("dev")},
            "html_url": f"{self.web}/{repo.name}/commit/{commit['sha']}",
            "commit": {"url": url, "tree": {"sha": commit["tree"], "url": url}, **own},
            "parents": [{"sha": sha, "url": url} for sha in commit["parents"]],
        }

    def change(self, repo, change):
        counts = dict.fromkeys(("additions", "deletions", "changes"), 1)
        return urls(self._api(repo), "blob raw contents") | counts | change

    def file(self, repo, row):
        own = {"name": row["path"].rpartition("/")[2], "path": row["path"], "sha": row["sha"]}
        return urls(f"{self._api(repo)}/contents", "git html download") | own

    def issue(self, repo, thread):
        url = f"{self._api(repo)}/issues/{thread['number']}"
        row = urls(url, "comments events labels") | self._thread(repo, thread) | {"repository_url": self._api(repo)}
        if thread["is_pull"]:
            row["pull_request"] = urls(url, "diff html patch") | {"merged_at": thread["merged_at"]}
        return row | {"comments": len(thread["comments"])}

    def pull(self, repo, thread, is_full=False):
        url = f"{self._api(repo)}/pulls/{thread['number']}"
        links = ("comments", "commits", "statuses", "html", "issue", "review_comments", "review_comment", "self")
        side = {"label": "", "repo": self.repo(repo), "sha": "0" * 40, "user": self.user(repo.owner)}
        row = {
            **urls(url, "comments commits diff issue patch review_comment review_comments statuses"),
            **self._thread(repo, thread),
            **{"_links": {name: {"href": url} for name in links}, "auto_merge": None},
            **{"base": side | {"ref": repo.branch}, "head": side | {"ref": thread["head"]}},
            # An open one has the hash of a trial merge.
            **{"merge_commit_sha": thread["merged_as"] or "f" * 40, "merged_at": thread["merged_at"]},
        }
        counts = dict.fromkeys(("additions", "changed_files", "comments", "commits", "deletions", "review_comments"), 1)
        merge = {"mergeable": None, "mergeable_state": "unknown", "maintainer_can_modify": False}
        merge |= {"merged": bool(thread["merged_as"]), "merged_by": self.user(thread["merged_as"] and "bo")}
        return row | counts | merge if is_full else row

    def remark(self, repo, thread, said):
        url, number = self._api(repo), thread["number"]
        row = {key: value for key, value in said.items() if key not in ("author", "review")}
        row |= urls(url, "html") | {"node_id": "M", "user": self.user(said["author"])}
        if "review" in said:
            return row | {"pull_request_url": f"{url}/pulls/{number}", "pull_request_review_id": said["review"]["id"]}
        if "state" in said:
            return row | ({} if said["state"] == "PENDING" else {"submitted_at": said["created_at"]})
        return row | {"issue_url": f"{url}/issues/{number}"}

    def _thread(self, repo, thread):
        label = {"id": 1, "node_id": "L", "url": self.api, "description": "", "color": "ffffff", "default": False}
        label |= {"archived_at": None, "archived_by": self.user("ana")}
        kept = ("id", "number", "title", "body", "state", "created_at", "updated_at", "closed_at")
        return {
            **{key: thread[key] for key in kept},
            **{"node_id": "I", "assignee": None, "milestone": None, "locked": False, "author_association": "MEMBER"},
            "user": self.user(thread["author"]),
            "labels": [label | {"name": name} for name in thread["labels"]],
            "html_url": f"{self.web}/{repo.name}/{'pull' if thread['is_pull'] else 'issues'}/{thread['number']}",
        }

    def _api(self, repo):
        return f"{self.api}/repos/{repo.name}"
