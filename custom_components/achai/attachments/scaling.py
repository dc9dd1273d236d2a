"""From any picture to a small, upright JPEG with no metadata. It runs in a child process."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from ..language import TranslatedError

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 1024
MOST_MEGAPIXELS = 40
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".avif", ".bmp", ".tif", ".tiff")

_SHORTEST_SIDE = 32  # Some models refuse less.
_QUALITY = 85
_STRIP_ROWS = 64
_ORIENTATION = 0x0112
# Pillow knows dozens more, and hands one of them to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*"
    rb"|\0...ftyp(?:avi[fs]|hei[cx]|mif1)",
    re.DOTALL,
)


def is_picture(data: bytes) -> bool:
    """Tell by the content, as names and declared types are often wrong."""
    return _SIGNATURE.match(data) is not None


def scaled(file: BinaryIO) -> Iterator[str]:
    """Yield the picture or an animation's first frame, as base64, or raise `TranslatedError`."""
    from PIL import AvifImagePlugin, Image, UnidentifiedImageError  # noqa: PLC0415  It is slow to import.

    AvifImagePlugin.DEFAULT_MAX_THREADS = 1  # Each thread's stack counts against the cap.
    start = file.read(32)
    try:
        with Image.open(file, formats=_FORMATS) as image:
            small = _small(image)
    except TranslatedError, MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as err:
        raise TranslatedError("attachments", "too_many_pixels", limit=MOST_MEGAPIXELS) from err
    except UnidentifiedImageError as err:
        known = is_picture(start) and start[4:8] != b"ftyp"
        raise TranslatedError("attachments", "damaged" if known else "not_a_picture") from err
    except Exception as err:  # Each decoder has its own ways to fail.
        raise TranslatedError("attachments", "damaged") from err
    # A new canvas carries no metadata, and shows what is transparent as on paper.
    size = max(small.width, _SHORTEST_SIDE), max(small.height, _SHORTEST_SIDE)
    canvas = Image.new("RGB", size, "white")
    canvas.paste(small, mask=small if small.mode == "RGBA" else None)
    canvas.save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY)
    yield base64.b64encode(jpeg.getvalue()).decode()


def _small(image: Image) -> Image:
    from PIL import ImageOps  # noqa: PLC0415
    from PIL.Image import new  # noqa: PLC0415

    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))  # A JPEG is then decoded at a fraction.
    if image.width * image.height > MOST_MEGAPIXELS * 1_000_000:
        raise TranslatedError("attachments", "too_many_pixels", limit=MOST_MEGAPIXELS)
    image.load()
    # Converted and reduced in strips, as a copy of the whole would double the memory.
    mode = "RGBA" if image.has_transparency_data else "RGB"
    factor = max(1, max(image.size) // (2 * LONGEST_SIDE))
    small = new(mode, (-(-image.width // factor), -(-image.height // factor)))
    for top in range(0, image.height, step := _STRIP_ROWS * factor):
        strip = image.crop((0, top, image.width, min(top + step, image.height)))
        if strip.mode.startswith("I"):  # Converting would clip sixteen bits of grey to white.
            strip = strip.convert("I").point(lambda value: value * (1 / 257))
        small.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    small.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    with suppress(Exception):  # Broken EXIF does not spoil the picture.
        small.getexif()[_ORIENTATION] = image.getexif()[_ORIENTATION]
        ImageOps.exif_transpose(small, in_place=True)
    return small
