"""A token bucket for each user."""

import time
from collections import OrderedDict

_MINUTE = 60


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()  # what was left, and when

    def wait_for(self, user: str) -> float:
        """Takes one request from the user's bucket and gives 0, or gives the seconds until there is one."""
        now = time.monotonic()
        left, then = self._buckets.pop(user, (self._size, now))
        left = min(self._size, left + (now - then) * self._size / _MINUTE)
        self._buckets[user] = (left - (left >= 1), now)
        while now - next(iter(self._buckets.values()))[1] > _MINUTE:  # it is full again by now
            self._buckets.popitem(last=False)
        return 0 if left >= 1 else (1 - left) * _MINUTE / self._size
