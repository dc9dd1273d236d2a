"""Long texts, in parts that fit in a result."""

from ...agent.encoding import Json, encode
from ...agent.tool import ToolError

PAGE_BYTES = 6000


def start_of(text: str, most_bytes: int) -> str:
    """Return as much as takes no more than so many bytes as JSON."""
    while (size := len(encode(text).encode())) > most_bytes:
        text = text[: len(text) * most_bytes // size]
    return text


def page_of(key: str, text: str, offset: int) -> Json:
    """Return as much of a text as fits in a result."""
    if offset and offset >= len(text):
        raise ToolError(f"The text ends at offset {len(text)}.")
    page = start_of(text[offset : offset + PAGE_BYTES], PAGE_BYTES)
    if offset + len(page) == len(text):
        return {key: page}
    if (line_end := page.rfind("\n")) > len(page) // 2:
        page = page[: line_end + 1]
    return {key: page, "note": f"There is more. Call again with offset={offset + len(page)}."}
