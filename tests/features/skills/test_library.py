"""Skills from files, and pasted ones."""

import hashlib
from datetime import timedelta

import pytest
from homeassistant.helpers import issue_registry as ir
from homeassistant.util import dt as dt_util
from pytest_homeassistant_custom_component.common import async_fire_time_changed

from custom_components.achai.features.skills import files
from custom_components.achai.language import TranslatedError

from .writing import LAMP_ON, library, problems, put, text_of, with_phrases


async def wait_for_the_watcher(house):
    async_fire_time_changed(house.hass, dt_util.utcnow() + timedelta(seconds=4))
    await house.hass.async_block_till_done(wait_background_tasks=True)


async def test_files_take_effect_by_themselves(house):
    path = put(house, "tea/SKILL.md", text_of("tea", more="version: 1.9\n"))
    await wait_for_the_watcher(house)
    assert library(house).skills["tea"].version == "1.9"
    path.write_text(text_of("tea", more="metadata:\n  version: 1.10\n"))
    await wait_for_the_watcher(house)
    tea = (await house.act("status"))["skills"][0]
    assert tea["version"] == "1.10"
    assert tea["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    path.unlink()
    await wait_for_the_watcher(house)
    assert "tea" not in library(house).skills


async def test_skills_are_found_however_they_were_saved(furnished, tmp_path):
    text = text_of("NAME", "泡一壶茶，水温要合适。")
    put(furnished, "a/skill.MD", text.replace("NAME", "a").replace("\n", "\r\n").encode("utf-16"))
    put(furnished, "Security.MD", text.replace("NAME", "b").encode("gb18030"))
    put(furnished, "repo/skills/c/SKILL.md", text.replace("NAME", "c").encode("utf-8-sig"))
    put(furnished, "../../one/SKILL.md", text.replace("NAME", "d"))
    put(furnished, "../../many/e.md", text.replace("NAME", "e"))
    put(furnished, "README.md", "About")
    put(furnished, "._B.MD", b"\0\5\0")
    (tmp_path / "many" / "loop").symlink_to(tmp_path / "many")
    house = await furnished.start(options={"skills_dirs": ["one", str(tmp_path / "many")]})
    own = {s.name: s.description for s in library(house).skills.values() if not s.bundled}
    assert own == dict.fromkeys("abcde", "泡一壶茶，水温要合适。")
    assert await problems(house) == []


async def test_what_does_not_load_is_named_and_the_rest_works(furnished, tmp_path, monkeypatch):
    put(furnished, "a.md", text_of("twin"))
    put(furnished, "b.md", text_of("twin"))
    put(furnished, "big.md", "x" * 200_001)
    put(furnished, "good-night/SKILL.md", "---\nname: good-night\n")
    put(furnished, "notepad/SKILL.md.txt", "Text")
    (tmp_path / "secrets.yaml").write_text("key: 1")
    (tmp_path / "achai/skills/linked.md").symlink_to(tmp_path / "secrets.yaml")
    house = await furnished.start(options={"skills_dirs": ["nowhere"]})
    found = dict(line.split(": ", 1) for line in await problems(house))
    assert "does not exist" in found.pop(str(tmp_path / "nowhere"))
    assert "already taken" in found.pop("skills/b.md")
    assert "200 kB" in found.pop("skills/big.md")
    assert "closing" in found.pop("skills/good-night/SKILL.md")
    assert "SKILL.md" in found.pop("skills/notepad")
    assert "link" in found.pop("skills/linked.md")
    assert not found
    assert "twin" in library(house).skills
    assert "good-night" not in library(house).skills
    monkeypatch.setattr(files, "MAX_SKILLS", 1)
    house.hass.config.language = "zh-Hans"
    assert any("最多加载 1 个技能" in line for line in await problems(house))
    assert ir.async_get(house.hass).async_get_issue("achai", "not_loaded")
    await house.hass.config_entries.async_unload(house.entry.entry_id)
    assert not ir.async_get(house.hass).async_get_issue("achai", "not_loaded")


async def test_skills_are_replaced_switched_off_and_chosen(furnished):
    put(furnished, "good-night.md", "Our own way.")
    for name in ("off", "unchosen"):
        put(furnished, f"{name}.md", with_phrases(name, {"say": name, "reply": "Ran."}))
    chosen = ["good-night", "battery-check", "off"]
    house = await furnished.start(options={"skills_off": ["battery-check", "off"]}, skills=chosen)
    assert "battery-check" in library(house).skills
    assert "Ran." not in [await house.say("off"), await house.say("unchosen")]
    system = house.server.requests[-1]["messages"][0]["content"]
    assert "good-night: Our own way." in system
    for name in ("battery-check", "leaving-home"):
        assert name not in system
        assert (await house.call("skill__call", name=name))["error"]


async def test_a_pasted_skill_is_checked_and_saved(house, tmp_path):
    save = library(house).save
    skill = await save("```markdown\r\n" + text_of("../My Tea") + "```")
    assert skill.path == tmp_path / "achai/skills/my-tea/SKILL.md"
    assert (await save(text_of("my-tea", "New."), replace=True)).description == "New."
    plain = put(house, "plain.md", "Old.")
    assert (await save("# Plain\nNew.", replace=True)).path == plain
    put(house, "taken/SKILL.md", text_of("another"))
    clash = with_phrases("clash", {"say": "Run the good night routine", "calls": LAMP_ON})
    for text, key in (
        (text_of("my-tea"), "exists"),
        (text_of("good-night"), "exists"),
        (text_of("taken"), "same_name"),
        (" ", "empty"),
        ("Only words.", "no_name"),
        ("x" * 200_000, "too_large"),
        (clash, "same_phrase"),
        (with_phrases("idle", {"say": "hello"}), "in_phrase"),
    ):
        with pytest.raises(TranslatedError) as raised:
            await save(text)
        assert raised.value.key == key
    assert await problems(house) == []
