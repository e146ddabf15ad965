"""What the settings ask for, as parts that are listed, and fail, each by itself."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from citewell.connectors.drive.files import Reference
from citewell.connectors.drive.settings import DriveSettings, folder_named
from citewell.connectors.errors import RefusedError
from citewell.connectors.values import Unlisted


@dataclass(frozen=True)
class Part:
    """A shared drive, a folder, or with neither, all that the account has outside its shared drives."""

    name: str
    drive: str = ""
    folder: Reference | None = None


def parts_of(settings: DriveSettings, drives: Mapping[str, str]) -> Iterator[Part | Unlisted]:
    if not (settings.drives or settings.folders):
        yield from (Part(drive, drive) for drive in drives)  # by id, as a new name must not make it another part
        yield Part("My Drive")
    for name in dict.fromkeys(settings.drives):
        yield _drive_named(name, drives)
    for folder in {folder.id: folder for folder in map(folder_named, settings.folders)}.values():
        yield Part(folder.id, folder=folder)


def missing_folder(folder: Reference) -> RefusedError:
    return RefusedError(
        f"The account cannot see the folder {folder.id}. Share it with the account, or correct folders.",
        404,
    )


def drives_called(name: str, drives: Mapping[str, str]) -> list[str]:
    wanted = name.strip().casefold()
    return [name] if name in drives else [key for key, own in drives.items() if own.strip().casefold() == wanted]


def _drive_named(name: str, drives: Mapping[str, str]) -> Part | Unlisted:
    found = drives_called(name, drives)
    if len(found) == 1:
        return Part(name, found[0])
    if found:  # anyone can make a drive of the same name and add the account to it
        reason = f"Several shared drives are named '{name}'. Put one of their ids in drives: {', '.join(found)}."
    else:
        reason = f"The account is a member of no shared drive '{name}'. Add it as a member, or correct drives."
    return Unlisted(name, RefusedError(reason, 404))
