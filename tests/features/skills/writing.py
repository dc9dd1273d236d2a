"""Write skills as a user would."""

import json
from pathlib import Path

from custom_components.achai.features.skills.library import SkillLibrary

LAMP_ON = {"tool": "intent__HassTurnOn", "arguments": {"name": "Floor Lamp"}}
UNLOCK = {"tool": "intent__HassTurnOff", "arguments": {"name": "Front Door"}}


def put(house, name, content):
    path = Path(house.hass.config.path("achai", "skills", name))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def text_of(name, description="Does a thing.", body="Do the thing.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def with_phrases(name, *phrases):
    declared = json.dumps(phrases, ensure_ascii=False)
    return text_of(name, body="", more=f"metadata:\n  achai-phrases: |\n    {declared}\n")


async def teach(house, *phrases, name="mine"):
    put(house, f"{name}.md", with_phrases(name, *phrases))
    return await problems(house)


async def problems(house):
    return (await house.act("reload"))["problems"]


def library(house):
    return house.entry.runtime_data.shared.get(SkillLibrary)
