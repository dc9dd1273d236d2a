"""From any picture to a small, upright JPEG with no metadata. It blocks."""

import base64
import io
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from ..agent.messages import Picture
from ..problems import CauseError
from .causes import CAUSES

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 1024
MOST_MEGAPIXELS = 40
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".avif", ".bmp", ".tif", ".tiff")

_SHORTEST_SIDE = 32  # Some models refuse less.
_QUALITY = 85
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


def scaled(name: str, data: bytes) -> Picture:
    """Return the picture, or an animation's first frame, or raise `CauseError`."""
    from PIL import Image, UnidentifiedImageError  # noqa: PLC0415  It is slow to import.

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            small = _small(image)
    except CauseError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as err:
        raise CAUSES("too_many_pixels", limit=MOST_MEGAPIXELS) from err
    except UnidentifiedImageError as err:
        known = is_picture(data) and data[4:8] != b"ftyp"
        raise CAUSES("damaged" if known else "not_a_picture") from err
    except Exception as err:  # Each decoder has its own ways to fail.
        raise CAUSES("damaged") from err
    # A new canvas carries no metadata, and shows what is transparent as on paper.
    size = max(small.width, _SHORTEST_SIDE), max(small.height, _SHORTEST_SIDE)
    canvas = Image.new("RGB", size, "white")
    canvas.paste(small, mask=small if small.mode == "RGBA" else None)
    canvas.save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY)
    return Picture(name, "image/jpeg", base64.b64encode(jpeg.getvalue()).decode())


def _small(image: Image) -> Image:
    from PIL import ImageOps  # noqa: PLC0415

    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))  # A JPEG is then decoded at a fraction.
    if image.width * image.height > MOST_MEGAPIXELS * 1_000_000:
        raise CAUSES("too_many_pixels", limit=MOST_MEGAPIXELS)
    image.load()
    if image.mode.startswith("I"):  # Converting would clip sixteen bits of grey to white.
        image = image.convert("I").point(lambda value: value * (1 / 257))
    if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
        image = image.convert(mode)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    with suppress(Exception):  # Broken EXIF does not spoil the picture.
        ImageOps.exif_transpose(image, in_place=True)
    return image.copy()
