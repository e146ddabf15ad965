"""A repository of the fake GitHub: real git objects on disk, and its issues and pull requests in memory."""

import os
import subprocess
from datetime import UTC, datetime, timedelta
from functools import lru_cache

LINK, SUBMODULE = "120000", "160000"


def stamp(time):
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


class FakeRepo:
    def __init__(self, number, name, folder, visibility):
        self.id = number
        self.name = name
        self.folder = folder
        self.visibility = visibility
        self.branch = "main"
        self.former_names = []
        self.access = {}  # each login with "read" or "write"
        self.flags = {"fork": False, "archived": False, "has_issues": True, "description": None}
        self.threads = {}
        self.gone = {}  # numbers, each with None if deleted, or the repository and number that it moved to
        self._clock = datetime.now(UTC) - timedelta(seconds=60)
        self._ids = iter(range(number * 100_000, 10**9))
        self.blob = lru_cache(None)(lambda sha: self.git("cat-file", "blob", sha))
        if not (folder / ".git").exists():
            folder.mkdir(parents=True, exist_ok=True)
            self.git("init", "--quiet", "--template=", "--initial-branch=main")

    @property
    def owner(self):
        return self.name.partition("/")[0]

    def rename(self, name):
        self.former_names.append(self.name.lower())
        self.name = name

    def git(self, *arguments, given=b""):
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", str(self.folder), *arguments]
        return subprocess.run(command, input=given, capture_output=True, check=True, env=environment).stdout

    def commit(self, files, message="Edit", *, when=None, author="Ana Reyes", branch=None, parents=None):
        """`files` maps a path to its text, its bytes, None to delete it, or (LINK or SUBMODULE, target)."""
        branch, when = branch or self.branch, when or datetime.now(UTC)
        parents = list(filter(None, [self.tip(branch) or self.tip()])) if parents is None else parents

        def data(value):
            value = value.encode() if isinstance(value, str) else value
            return b"data %d\n%s\n" % (len(value), value)

        stream = f"reset refs/heads/{branch}\ncommit refs/heads/{branch}\nmark :1\n".encode()
        stream += f"committer {author} <dev@acme.example> {when.timestamp():.0f} +0000\n".encode() + data(message)
        stream += "".join(f"{'merge' if n else 'from'} {parent}\n" for n, parent in enumerate(parents)).encode()
        for path, value in files.items():
            mode, value = value if isinstance(value, tuple) else ("100644", value)
            if value is None:
                stream += f"D {path}\n".encode()
            elif mode == SUBMODULE:
                stream += f"M {mode} {value} {path}\n".encode()
            else:
                stream += f"M {mode} inline {path}\n".encode() + data(value)
        return self.git("fast-import", "--quiet", "--force", given=stream + b"\nget-mark :1\n").decode().strip()

    def tip(self, branch=None):
        return (
            self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch or self.branch}").decode().strip()
        )

    def log(self, *span):
        """Newest first."""
        fields = self.git("log", "--format=%x00%H %T %P%x00%ct%x00%an%x00%B", *span, "--").decode().split("\0")[1:]
        rows = zip(*(fields[start::4] for start in range(4)), strict=True)
        return [
            {
                **dict(zip(("sha", "tree"), names.split(), strict=False)),
                "parents": names.split()[2:],
                "date": stamp(datetime.fromtimestamp(int(time), UTC)),
                "author": author,
                "message": message.strip(),
            }
            for names, time, author, message in rows
        ]

    def tree(self, sha, recursive=True):
        rows = []
        for line in filter(None, self.git("ls-tree", "-z", "-l", *["-r", "-t"] * recursive, sha).decode().split("\0")):
            facts, _, path = line.partition("\t")
            mode, kind, name, size = facts.split()
            rows.append({"path": path, "mode": mode, "type": kind, "sha": name})
            rows[-1] |= {"size": int(size)} if kind == "blob" else {}
        return rows

    def files(self):
        return {row["path"]: row for row in self.tree(self.tip()) if row["type"] == "blob"} if self.tip() else {}

    def changes(self, sha):
        """Against its first parent."""
        shown = self.git("show", "--format=", "--first-parent", "-m", "-M", "--raw", "--no-abbrev", "-p", sha)
        raw, *patches = f"\n{shown.decode(errors='replace')}".split("\ndiff --git ")
        statuses = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}
        rows = []
        for line, patch in zip(raw.strip().splitlines(), patches, strict=False):
            facts, *paths = line.split("\t")
            _, _, before, after, letter = facts.split()
            row = {"filename": paths[-1], "status": statuses[letter[0]], "sha": before if letter == "D" else after}
            row |= {"patch": patch[patch.index("\n@@") + 1 :]} if "\n@@" in patch else {}
            rows.append(row | ({"previous_filename": paths[0]} if len(paths) > 1 else {}))
        return rows

    def issue(self, title, body="", *, number=None, author="ana", labels=(), when=None, **more):
        number, time = number or max([0, *self.threads, *self.gone]) + 1, self._time(when)
        self.threads[number] = {
            **{"id": next(self._ids), "number": number, "title": title, "body": body or None, "author": author},
            **{"labels": labels, "state": "open", "created_at": time, "updated_at": time, "closed_at": None},
            **{"comments": [], "reviews": [], "review_comments": [], "is_pull": False, **more},
        }
        return number

    def pull_request(self, title, body="", *, merged_as=None, commits=(), head="topic", **more):
        """`merged_as` is the commit on the default branch; `commits` are any others that it holds."""
        time = self.log("-1", merged_as)[0]["date"] if merged_as else None
        merged = {"state": "closed", "closed_at": time} if merged_as else {}
        own = {"merged_as": merged_as, "merged_at": time, "commits": [*commits, *filter(None, [merged_as])]}
        more.setdefault("when", time and datetime.fromisoformat(time))
        return self.issue(title, body, is_pull=True, head=head, **own, **merged, **more)

    def edit(self, number, **fields):
        self.threads[number] |= {**fields, "updated_at": self._time()}

    def comment(self, number, body, author="bo", when=None):
        return self._say(number, "comments", body, author, when)

    def review(self, number, body="", state="APPROVED", author="bo", comments=(), when=None):
        """Each of `comments` is a path, a line and a text."""
        review = self._say(number, "reviews", body, author, when, state=state)
        for path, line, text in comments:
            self._say(number, "review_comments", text, author, when, path=path, line=line, review=review)
        return review

    def edit_comment(self, comment, body):
        """Which leaves its issue's time alone."""
        comment |= {"body": body, "updated_at": self._time()}

    def remove(self, number, moved_to=None):
        thread = self.threads.pop(number)
        self.gone[number] = moved_to and (moved_to, moved_to.issue(thread["title"], thread["body"]))

    def _say(self, number, kind, body, author, when, **more):
        time, thread = self._time(when), self.threads[number]
        said = {"id": next(self._ids), "body": body, "author": author, "created_at": time, "updated_at": time}
        thread[kind].append(said := said | more)
        thread["updated_at"] = max(thread["updated_at"], time)
        return said

    def _time(self, when=None):
        """Each event has a second of its own."""
        self._clock += timedelta(seconds=1)
        return stamp(when or self._clock)
