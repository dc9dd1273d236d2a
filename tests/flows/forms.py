"""Fill in forms as the frontend does, and check that each one can be shown."""

import json
import re
from pathlib import Path

from homeassistant.helpers import config_validation as cv
from probatio import to_field_list

from custom_components import achai

TEXTS = json.loads((Path(achai.__file__).parent / "translations/en.json").read_text())


class Dialog:
    """One flow. Every form that it meets must have its texts and their placeholders."""

    def __init__(self, manager, texts, result):
        self._manager, self._texts = manager, texts
        self._show(result)

    @classmethod
    async def set_up(cls, hass):
        manager = hass.config_entries.flow
        result = await manager.async_init("achai", context={"source": "user"})
        return cls(manager, TEXTS["config"], result)

    @classmethod
    async def subentry(cls, hass, entry, kind, subentry=None):
        """Add a subentry, or reconfigure the given one."""
        context = {"source": "user"}
        if subentry:
            context = {"source": "reconfigure", "subentry_id": subentry.subentry_id}
        manager = hass.config_entries.subentries
        result = await manager.async_init((entry.entry_id, kind), context=context)
        return cls(manager, TEXTS["config_subentries"][kind], result)

    @classmethod
    async def options_of(cls, hass, entry, *path):
        """Open the options, and go through their menus."""
        manager = hass.config_entries.options
        dialog = cls(manager, TEXTS["options"], await manager.async_init(entry.entry_id))
        for step in path:
            await dialog.answer(next_step_id=step)
        return dialog

    async def answer(self, **answers):
        self._show(await self._manager.async_configure(self.result["flow_id"], answers))
        await self._manager.hass.async_block_till_done()
        return self

    @property
    def task(self):
        """Return the task whose progress is shown."""
        return self._manager._progress[self.result["flow_id"]].async_get_progress_task()  # noqa: SLF001

    async def wait(self):
        """Wait until the progress has ended, and show the step after it."""
        if self.task:
            await self.task
        await self._manager.hass.async_block_till_done()
        self._show(await self._manager.async_configure(self.result["flow_id"]))
        return self

    @property
    def problem(self):
        """Return the form's step and its one error."""
        (error,) = self.result["errors"].values()
        return self.result["step_id"], error

    @property
    def shown(self):
        """Return all that the browser is sent."""
        return json.dumps([self.fields, self.result["description_placeholders"]])

    def value(self, name):
        field = self.fields[name]
        return field.get("description", {}).get("suggested_value", field.get("default"))

    def options(self, name):
        options = self.fields[name]["selector"]["select"]["options"]
        return [option if isinstance(option, str) else option["value"] for option in options]

    def _show(self, result):
        self.result = result
        if result["type"] == "abort" and result["reason"] != "single_instance_allowed":  # HA's own.
            assert result["reason"] in self._texts["abort"]
        if result["type"] == "progress":
            assert result["progress_action"] in self._texts["progress"]
        if result["type"] == "menu":
            labels = self._texts["step"][result["step_id"]]["menu_options"]
            assert set(result["menu_options"]) <= labels.keys()
        if result["type"] != "form":
            return
        fields = to_field_list(result["data_schema"], custom_serializer=cv.custom_serializer)
        self.fields = {field["name"]: field for field in fields}
        step = self._texts["step"][result["step_id"]]
        texts = [step["title"], step["description"]]
        for field in fields:
            folded = field.get("schema")
            labels = step["sections"][field["name"]] if folded else step
            for inner in folded or [field]:
                self.fields[inner["name"]] = inner
                texts += [labels[part][inner["name"]] for part in ("data", "data_description")]
        texts += [self._texts["error"][error] for error in (result["errors"] or {}).values()]
        needed = set(re.findall(r"\{(\w+)\}", "".join(texts)))
        assert needed <= set(result["description_placeholders"] or ())


async def set_up(hass, vendor=None, provider="openai_compatible", **choices):
    """Go through the first set-up, and return the entry."""
    dialog = await Dialog.set_up(hass)
    await dialog.answer(provider=provider if vendor else "none")
    if vendor:
        await dialog.answer(base_url=vendor.url, api_key=vendor.api_key or "")
        await dialog.answer(**{"model": "test-model"} | choices)
    return dialog.result["result"]


def subentries(entry, kind):
    return [subentry for subentry in entry.subentries.values() if subentry.subentry_type == kind]
