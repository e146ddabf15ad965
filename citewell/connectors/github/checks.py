"""What `citewell doctor` says of a GitHub connector."""

from collections.abc import AsyncIterator

from citewell.connectors.errors import RefusedError
from citewell.connectors.github.repositories import Repo, repo_named, repos_of
from citewell.connectors.github.site import Api
from citewell.connectors.values import Check

_TRIED_OF_AN_OWNER = 3
_PERMISSIONS = {"/commits": "Contents", "/issues": "Issues", "/pulls": "Pull requests"}
_IF_HIDDEN = (
    "Check its spelling in repos, and that the token may read it: a classic token needs the scope repo, "
    "and authorising for single sign-on where the organisation uses that."
)


async def checks_of(api: Api, connector: str) -> AsyncIterator[Check]:
    for entry in (*api.settings.named, *api.settings.owners):
        try:
            repos = [await repo_named(api, entry)] if "/" in entry else await repos_of(api, entry)
        except RefusedError as error:
            yield Check(f"{entry} cannot be read: {error}", _IF_HIDDEN)
            continue
        if "/" not in entry:
            count = f"Repositories of {entry} to sync, without forks and archived ones: {len(repos):,}."
            yield Check(count, "" if repos else "Give the token access to some, or name them in repos.")
        elif (name := repos[0].name).lower() != entry.lower():
            yield Check(f"{entry} is now {name}.", f"Put {name} in repos, as the old name can be taken.", True)
        for repo in repos[:_TRIED_OF_AN_OWNER]:
            for check in await _problems(api, repo, connector) or [Check(f"{repo.name} can be read.")]:
                yield check


async def _problems(api: Api, repo: Repo, connector: str) -> list[Check]:
    problems = [
        Check(f"The {name.lower()} of {repo.name} cannot be read.", f"Give the token read access to {name}.")
        for target, name in _PERMISSIONS.items()
        if await _is_refused(api, repo.target(target))
    ]
    if repo.visibility != "public" and await _is_refused(api, repo.target("/collaborators")):
        fix = (
            "GitHub lists them only for an account with write access, whose classic token has the scopes repo and "
            "read:org. Use such an account or a GitHub App, or name the readers in readers_if_unknown."
        )
        if api.settings.readers_if_unknown:
            problems.append(Check(f"The collaborators of {repo.name} are not listed, so readers_if_unknown holds."))
        else:
            problems.append(Check(f"The collaborators of {repo.name} cannot be listed.", fix, is_warning=True))
    if repo.visibility == "internal":
        problems.append(
            Check(f"{repo.name} is internal: beyond {repo.owner}, its readers are {connector}:group:enterprise.")
        )
    return problems


async def _is_refused(api: Api, target: str) -> bool:
    try:
        await api.get(target, per_page=1)
    except RefusedError as error:
        return error.status not in (409, 410)  # it is empty, or has issues turned off
    return False
