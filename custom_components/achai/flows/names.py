"""Names that tell agents, AI tasks and models apart."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

from homeassistant.config_entries import ConfigEntry, ConfigSubentry
from homeassistant.const import CONF_MODEL
from yarl import URL

from ..const import SUBENTRY_MODEL
from ..providers.vendors import Settings


def titles_of(entry: ConfigEntry, kind: str, but: ConfigSubentry | None = None) -> list[str]:
    """Return the titles of the subentries of one kind."""
    return [sub.title for sub in entry.get_subentries_of_type(kind) if sub is not but]


def is_taken(name: str, titles: Collection[str]) -> bool:
    """Return whether a title differs from `name` in no more than case and spacing."""
    return any(title.casefold().split() == name.casefold().split() for title in titles)


def free_name(name: str, titles: Collection[str]) -> str:
    """Return `name`, with a number after it if it is taken."""
    numbered = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(each for each in numbered if not is_taken(each, titles))


def model_title(data: Mapping[str, Any], titles: Collection[str] = ()) -> str:
    """Return a short name for a model, and its host if needed. llama.cpp's names are paths."""
    name: str = data[CONF_MODEL]
    name = name.rpartition("/")[2].removesuffix(".gguf") or name
    return free_name(_with_host(name, data), titles) if is_taken(name, titles) else name


def was_renamed(model: ConfigSubentry) -> bool:
    """Return whether a model's title is the user's own, and not one from `model_title`."""
    name = model_title(model.data)
    return model.title != name and not model.title.startswith(_with_host(name, model.data))


def model_titles(entry: ConfigEntry) -> dict[str, str]:
    """Return a distinct label for each model, by id. Home Assistant lets titles be the same."""
    labels: dict[str, str] = {}
    for model in entry.get_subentries_of_type(SUBENTRY_MODEL):
        shared = is_taken(model.title, titles_of(entry, SUBENTRY_MODEL, model))
        label = _with_host(model.title, model.data) if shared else model.title
        labels[model.subentry_id] = free_name(label, labels.values())
    return labels


def _with_host(name: str, data: Mapping[str, Any]) -> str:
    return f"{name} ({URL(Settings.read(data).base_url).host_port_subcomponent})"
