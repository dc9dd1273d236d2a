"""Long texts made short, with a mark where something is left out."""


def shortened(text: str, most: int) -> str:
    """Keep at most so many characters."""
    return text if len(text) <= most else f"{text[:most]}…"


def shortened_to_bytes(text: str, most: int) -> str:
    """Keep at most so many bytes of UTF-8, and no half of a character."""
    data = text.encode()
    return text if len(data) <= most else f"{data[:most].decode(errors='ignore')}…"
