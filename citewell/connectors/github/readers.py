"""Who may read a repository. GitHub has no finer permission: its files, issues and commits go together."""

from collections.abc import Sequence

from citewell.connectors.errors import RefusedError, SignedOutError
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Anonymous, Api
from citewell.connectors.paths import path
from citewell.core.grants import Access, Account, Audience, Grantee, Group

# No call lists these people, so the group has only those whom [identities] gives it.
_ENTERPRISE = Group("enterprise", "enterprise")


class Readers:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._members: dict[Group, Sequence[Account] | None] = {}

    async def of(self, repo: Repo) -> Access:
        if repo.visibility == "public" and await self._is_open_to_all(repo):
            return ((Audience.PUBLIC,),)
        collaborators = Group(f"repository/{repo.id}", repo.name)
        is_known = await self._list(collaborators, repo.target("/collaborators"), affiliation="all")
        level: list[Grantee] = [collaborators if is_known else Audience.UNKNOWN]
        if repo.visibility in ("public", "internal"):
            organisation = Group(f"organisation/{repo.owner_id}", repo.owner)
            is_known = await self._list(organisation, path("/orgs/{}/members", repo.owner))
            level += [_ENTERPRISE, *[organisation] * is_known]
        return (tuple(level),)

    def members(self, group: Group) -> Sequence[Account] | None:
        return self._members.get(group)

    async def _is_open_to_all(self, repo: Repo) -> bool:
        """An Enterprise Server in private mode shows its public repositories only to those who sign in."""
        if not self._api.settings.is_enterprise:
            return True
        try:
            await Anonymous(self._api.settings, self._api.caller).get(repo.target())
        except (SignedOutError, RefusedError):
            return False
        return True

    async def _list(self, group: Group, target: str, **params: str) -> bool:
        if group not in self._members:
            api = self._api
            try:
                self._members[group] = [
                    Account(api.text(row, "id"), row.get("email") or "", api.text(row, "login"))
                    async for row in api.rows(target, **params)
                ]
            except RefusedError:
                self._members[group] = None
        return self._members[group] is not None
