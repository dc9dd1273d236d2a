"""Bytes become a small picture or a document's text, or a clear error."""

import asyncio
import io
import os
import random
from contextlib import suppress

import pytest
from PIL import Image

from custom_components.achai.attachments import contents
from custom_components.achai.attachments.contents import content_of, reading
from custom_components.achai.attachments.scaling import scaled
from custom_components.achai.language import TranslatedError
from tests.features.knowledge.files import docx, paragraph, pdf

from .pictures import encoded, opened

KINDS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")


def small(data):
    return opened(*scaled(io.BytesIO(data)))


def near(pixel, colour):
    return all(abs(a - b) < 12 for a, b in zip(pixel, colour, strict=True))


async def test_every_format_is_known_by_its_content():
    for kind in KINDS:
        image = opened((await content_of("wrong.txt", encoded(kind=kind))).base64)
        assert (image.format, image.size) == ("JPEG", (64, 48))
        assert near(image.getpixel((9, 9)), (255, 0, 0)), kind


def test_a_photo_is_scaled_turned_upright_and_stripped():
    photo, exif = Image.new("RGB", (3000, 1500), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 1500, 1500))
    exif[0x0112], exif[0x010F] = 6, "Secret maker"
    photo.save(out := io.BytesIO(), "JPEG", exif=exif, comment="Secret place")
    image = small(out.getvalue())
    assert b"Secret" not in image.fp.getvalue()
    assert image.size == (512, 1024)
    assert near(image.getpixel((256, 100)), (255, 0, 0))


def test_odd_colours_and_shapes_come_out_as_they_look():
    for data, colour in (
        (encoded(mode="RGBA", colour=(0, 0, 0, 0)), (255, 255, 255)),
        (encoded(mode="P", colour=0, kind="GIF", transparency=0), (255, 255, 255)),
        (encoded(mode="LA", colour=(0, 128)), (127, 127, 127)),
        (encoded(mode="I;16", colour=32768), (127, 127, 127)),
        (encoded(mode="CMYK", colour=(0, 255, 255, 0), kind="JPEG"), (255, 0, 0)),
        (encoded((5000, 1), "black", mode="1"), (0, 0, 0)),
    ):
        image = small(data)
        assert near(image.getpixel((0, 0)), colour)
        assert min(image.size) >= 32


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_picture_is_read_or_refused():
    chance = random.Random(7)
    for kind in KINDS:
        whole = encoded(kind=kind)
        for _ in range(15):
            data = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
            data[chance.randrange(min(len(data), 200))] = chance.randrange(256)
            with suppress(TranslatedError):
                assert max(small(data).size) <= 1024


async def test_documents_are_read_in_any_encoding_and_format():
    chinese = "锅炉的压力应当保持在一点五巴，每年检查一次。"
    for name, data, text in (
        ("a.txt", chinese.encode("gbk"), chinese),
        ("a.txt", "BMW service\r\nis due".encode("utf-16"), "BMW service\nis due"),
        ("BM", b"BMW service", "BMW service"),
        ("../../a.docx", docx(paragraph("Bleed the radiator.")), "Bleed the radiator."),
        ("scan", pdf("One", "Two"), "[Page 1]\nOne\n[Page 2]\nTwo"),
    ):
        assert (await content_of(name, data)).text == text


async def test_what_cannot_be_read_is_named_with_its_cause():
    for name, data, words in (
        ("bomb.png", encoded((7000, 7000), 0, mode="1"), "too many pixels"),
        ("half.png", encoded()[:60], "damaged"),
        ("phone.heic", b"\0\0\0\x18ftypheic" + bytes(99), "Convert it"),
        ("page.jpg", b"<html>Not found</html>", "not a JPEG"),
        ("huge.txt", bytes(25_000_001), "25 MB"),
        ("blank.txt", b" \n", "no text"),
    ):
        with pytest.raises(TranslatedError, match=f"{name}.*{words}") as caught:
            async with reading(name):
                await content_of(name, data)
        assert "无法使用附件" in caught.value.text("zh-Hans")


async def test_a_recording_a_pipe_and_a_stalled_source_are_refused(tmp_path, monkeypatch):
    with pytest.raises(TranslatedError, match="Sound and video"):
        await content_of("song", b"ID3\4\0\0", "audio/mpeg")
    assert (await content_of("code.ts", b"let a = 1", "video/mp2t")).text == "let a = 1"
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TranslatedError, match="no such file"):
        await contents.content_at(tmp_path / "pipe")
    monkeypatch.setattr(contents, "MOST_SECONDS", 0)
    with pytest.raises(TranslatedError, match=r"porch.*took over"):
        async with reading("porch"):
            await asyncio.Event().wait()


async def test_an_overlong_document_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(contents, "MOST_CHARACTERS", 8)
    read = await content_of("a.docx", docx("".join(map(paragraph, ("First", "Second", "Third")))))
    assert read.text == "First\nSec\n[Cut: the rest was not read.]"
