"""One server's lists, kept for as long and for whom it says."""

import time
from collections import OrderedDict
from dataclasses import dataclass

from citewell.auth.identity import Identity
from citewell.core.json_values import Json

_MOST_KEPT = 2000


@dataclass(frozen=True)
class Listing:
    items: list[Json]
    expires: float  # on the monotonic clock
    is_public: bool
    timed_out: str = ""  # what was said, if there are no items because they never came


class ListCache:
    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, Identity | str], Listing] = OrderedDict()
        self.generation = 0

    def get(self, method: str, identity: Identity) -> Listing | None:
        found = (self._kept.get((method, whom)) for whom in (identity, identity.tenant))
        return next((listing for listing in found if listing and listing.expires > time.monotonic()), None)

    def put(self, method: str, identity: Identity, listing: Listing, generation: int) -> None:
        """Even a public one stays within its tenant. One that was asked for before a change is not kept."""
        if generation == self.generation:
            self._kept[method, identity.tenant if listing.is_public else identity] = listing
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)

    def clear(self) -> None:
        self._kept.clear()
        self.generation += 1
