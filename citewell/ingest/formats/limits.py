"""How much one file may hold."""

from dataclasses import dataclass

from citewell.ingest.formats.values import UnreadableError

MEGABYTE = 1024 * 1024
MEMORY_BYTES = 6 * 1024 * MEGABYTE


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str = "split it"

    def require(self, count: float) -> None:
        if count > self.most:
            raise UnreadableError(f"it has more than the limit of {self.most:,} {self.unit}; {self.advice}")


PAGES = Limit(5_000, "pages or slides")
CELLS = Limit(2_000_000, "filled cells", "split it, or query it with `citewell sql`")
NESTING = Limit(200, "levels of nesting", "flatten it")
ATTACHMENT_DEPTH = Limit(8, "attachments within one another", "save the inner ones as files")
UNPACKED_MEGABYTES = Limit(500, "MB unpacked")
MEMBERS = Limit(50_000, "files within it")
CHARACTERS = Limit(50_000_000, "characters of text")
