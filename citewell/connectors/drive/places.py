"""Where a live search looks: the configured drives and folders, as far as the asking user can open them."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from citewell.connectors.drive.api import DriveApi, Found, quoted
from citewell.connectors.drive.files import FOLDER, DriveFile, Reference
from citewell.connectors.drive.parts import Part, drives_called, parts_of
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.errors import SourceError
from citewell.connectors.values import Unlisted

Place = Callable[[str, int], Awaitable[Found]]  # takes a condition, and how many files are enough

_MOST_FOLDERS = 1000
_FOLDERS_IN_A_QUERY = 50  # Drive refuses a query that is too long


@dataclass
class Places:
    open: list[Place] = field(default_factory=list)
    closed: int = 0  # only counted, as a name may tell what the user may not know
    problems: list[str] = field(default_factory=list)
    is_incomplete: bool = False


async def places_of(api: DriveApi, settings: DriveSettings) -> Places:
    if not (settings.drives or settings.folders):
        return Places([partial(api.matching, drive="")])
    places, joined = Places(), await api.drives()
    for part in parts_of(settings, joined):
        if isinstance(part, Unlisted) and drives_called(part.part, joined):
            places.problems.append(str(part.error))
        elif not isinstance(part, Part):
            places.closed += 1
        elif part.folder is None:
            places.open.append(partial(api.matching, drive=part.drive))
        else:
            try:
                await _add_tree(places, api, part.folder, joined)
            except SourceError as error:
                places.problems.append(str(error))
    return places


async def _add_tree(places: Places, api: DriveApi, top: Reference, joined: Mapping[str, str]) -> None:
    """A query can name a file's own folder but none above it, so every folder beneath has to be known."""
    if (root := await api.file(top)) is None or not root.can_list:
        places.closed += 1
        return

    def within(folders: Sequence[DriveFile]) -> Iterator[Place]:
        for start in range(0, len(folders), _FOLDERS_IN_A_QUERY):
            batch = folders[start : start + _FOLDERS_IN_A_QUERY]
            yield partial(api.matching_children, folders=batch, is_member=root.drive in joined)

    tree, level = {root.id: root}, [root]
    while level and len(tree) <= _MOST_FOLDERS:
        listings = [await place(f"mimeType = {quoted(FOLDER)}", _MOST_FOLDERS) for place in within(level)]
        places.is_incomplete |= any(listing.is_incomplete for listing in listings)
        level = [folder for each in listings for folder in each.files if folder.can_list and folder.id not in tree]
        tree |= {folder.id: folder for folder in level}
    if len(tree) > _MOST_FOLDERS:
        places.problems.append(
            f"{api.site.label} was searched in only the top {_MOST_FOLDERS:,} folders of {root.name}. "
            "Name smaller folders in folders, or a shared drive in drives."
        )
    places.open += within(list(tree.values())[:_MOST_FOLDERS])
