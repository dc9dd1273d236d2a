"""What every format is read into."""

from collections.abc import Iterator
from dataclasses import dataclass

_LONGEST_HEADING = 100


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a row, or a run of lines."""

    text: str
    page: int | None = None
    heading: str = ""


class Outline:
    """Follows a document's headings."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, level: int, title: str) -> Iterator[Block]:
        """Start a section, and yield its title as its first text."""
        if title := " ".join(title.split()):
            above = [entry for entry in self._open if entry[0] < level]
            self._open = [*above, (level, title[:_LONGEST_HEADING])]
            yield self.block(title)

    def block(self, text: str) -> Block:
        """Return a block of the current section."""
        return Block(text, heading=" > ".join(title for _, title in self._open))
