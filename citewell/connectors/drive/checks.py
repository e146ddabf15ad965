"""What `citewell doctor` says of a Drive, once the account is known."""

from collections.abc import AsyncIterator

from citewell.connectors.drive.files import DriveFile
from citewell.connectors.drive.parts import Part, missing_folder, parts_of
from citewell.connectors.drive.readers import grantees_of
from citewell.connectors.drive.services import Services
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.drive.sign_in import MEMBERS_SCOPE, ScopeRefusedError
from citewell.connectors.drive.site import GoogleSite, is_for
from citewell.connectors.errors import RefusedError
from citewell.connectors.values import Check, Unlisted
from citewell.core.grants import Group

_MOST_PARTS_SAMPLED = 10
_MOST_GROUPS_TRIED = 3


async def checks_of(services: Services, settings: DriveSettings) -> AsyncIterator[Check]:
    drives, samples = await services.drive.drives(), dict[str, DriveFile | None]()
    for part in parts_of(settings, drives):
        if isinstance(part, Unlisted):
            yield Check(f"The shared drive '{part.part}' cannot be synced.", str(part.error))
        elif part.folder and await services.drive.file(part.folder) is None:
            yield Check(f"The folder {part.name} cannot be synced.", str(missing_folder(part.folder)))
        elif len(samples) < _MOST_PARTS_SAMPLED:
            samples[drives.get(part.drive, part.name)] = await _sample(services, part)
    if samples and not any(samples.values()):
        advice = "Share folders with the account, add it to a shared drive, or set subject."
        yield Check("The account sees no file.", advice, is_warning=True)
    yield await _is_enabled(services.docs, "Docs", "/v1/documents/none")
    yield await _is_enabled(services.sheets, "Sheets", "/v4/spreadsheets/none")
    groups: list[Group] = []
    for name, file in samples.items():
        grantees = await grantees_of(services.drive.site, file.reference) if file else ()
        if grantees is None:
            advice = "Let the account edit there, or name the readers in readers_if_unknown."
            yield Check(f"Drive does not tell who may read a file in {name}.", advice, is_warning=True)
        groups += (grantee for grantee in grantees or () if isinstance(grantee, Group) and grantee.name)
    for group in list(dict.fromkeys(groups))[:_MOST_GROUPS_TRIED]:
        yield await _has_members(services, group)


async def _sample(services: Services, part: Part) -> DriveFile | None:
    return await (services.drive.file(part.folder) if part.folder else services.drive.any_file_in(part.drive))


async def _is_enabled(site: GoogleSite, title: str, no_file: str) -> Check:
    """An API that is switched off says so before it looks for the file."""
    try:
        await site.get(no_file)
    except RefusedError as error:
        if is_for(error, "SERVICE_DISABLED", "accessNotConfigured"):
            advice = f"Enable the Google {title} API in the key's Cloud project."
            return Check(f"The {title} API is switched off, so no {title} can be read.", advice)
    return Check(f"The {title} API answers.")


async def _has_members(services: Services, group: Group) -> Check:
    try:
        await services.directory.members(group)
    except ScopeRefusedError as error:
        advice = str(error)
    except RefusedError as error:
        advice = (
            f"{error} Enable the Admin SDK API, and sync as an admin who may read groups, with the scope "
            f"{MEMBERS_SCOPE}; or list the group's members in [identities]."
        )
    else:
        return Check(f"The members of {group.name} can be listed.")
    return Check(f"The members of {group.name} cannot be listed, so it gives nobody access.", advice, is_warning=True)
