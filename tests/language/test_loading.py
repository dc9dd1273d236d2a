"""A language is loaded when a home first needs it. Other tests run with all of them loaded."""

import threading

import pytest

from custom_components.achai.language import loading
from custom_components.achai.language.loading import Loaded, async_load
from custom_components.achai.reflex.times import read_time


@pytest.fixture(autouse=True)
def nothing_loaded(monkeypatch):
    monkeypatch.setattr(loading, "_in_use", loading._InUse())  # noqa: SLF001
    monkeypatch.setattr(loading, "_declared", list(loading._declared))  # noqa: SLF001


@pytest.mark.parametrize(
    ("language", "text", "codes"),
    [
        ("en-GB", "Turn on the café light", ["en"]),
        ("sw", "", ["en"]),
        ("zh-Hant", "", ["en", "zh"]),
        ("en", "开灯", ["en", "zh"]),
        ("en", {"items": ["牛奶"]}, ["en", "zh"]),
    ],
)
async def test_a_language_is_loaded_for_its_tag_or_script_once_and_off_the_loop(
    language, text, codes
):
    threads = []

    def build(files):
        threads.append(threading.current_thread())
        return list(files)

    loaded = Loaded("times", build)
    await async_load(language, text)
    await async_load(language, text)
    await async_load("en")
    assert loaded() == codes
    assert len(threads) == 1
    assert threading.current_thread() not in threads


async def test_what_is_declared_late_has_the_languages_in_use():
    await async_load("zh")
    assert Loaded("times", list)() == ["en", "zh"]


async def test_english_patterns_do_without_chinese_ones():
    await async_load("en")
    assert read_time("7:30 pm")
    assert not read_time("晚上七点半")
    await async_load("zh")
    assert read_time("晚上七点半") == read_time("7:30 pm")


async def test_an_english_home_loads_chinese_for_its_first_chinese_sentence(house):
    loaded = Loaded("times", list)
    await house.say("set a timer for 5 minutes")
    assert loaded() == ["en"]
    assert "分钟" in await house.say("十分钟后提醒我喝水")
    assert loaded() == ["en", "zh"]


async def test_the_homes_language_is_loaded_at_the_start(house):
    loaded = Loaded("times", list)
    house.hass.config.language = "zh-Hans"
    await house.restart()
    assert loaded() == ["en", "zh"]
