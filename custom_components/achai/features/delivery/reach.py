"""The ways that a member may choose and test for themselves.

A notifier can reach anybody, so a member has only their own phones and what an admin gave them.
"""

import logging
import secrets
import time
from dataclasses import dataclass

from homeassistant.auth.models import User
from homeassistant.config_entries import ConfigEntry
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ...const import CONF_REACH, CONF_REACH_OFF
from ...ha_compat.phones import phone_behind, phones
from ...language import TranslatedError, translate
from ..base.messages import Message, Recipient, Way
from .routes import notifiers, reach_of
from .service import DeliveryService

_LOGGER = logging.getLogger(__name__)

MOST_TESTS_A_MINUTE = 20


@dataclass(frozen=True, slots=True)
class OwnWay:
    """A way to reach a member."""

    way: Way
    notifier: str | None
    """What stands for it in the option `reach`, if anything can."""
    chosen: bool = False

    @property
    def id(self) -> str:
        """Return what a client knows it by."""
        return f"{self.way.kind}:{self.way.target}"


class Reach:
    """One member's ways."""

    def __init__(self, service: DeliveryService, user: User) -> None:
        self._service, self._user = service, user
        self._hass, self._entry = service.shared.hass, service.shared.entry

    async def ways(self) -> list[OwnWay]:
        """Return their phones, the notifiers that they have been given, and their bot chat."""
        chosen = self._chosen()
        named = [
            OwnWay(self._way(name), name, name in chosen)
            for name in (*self._own_phones(), *self._switched_off(), *chosen)
        ]
        route = await self._service.routes.to_user(self._user.id)
        found = [OwnWay(way, None) for step in route for way in step]
        # A phone has two notifiers. The later of two entries for one way is the one to keep.
        by_id = {own.id: own for own in (*found, *named)}
        return sorted(by_id.values(), key=lambda own: (own.way.kind != "phone", own.id))

    def others(self) -> list[str]:
        """Return what an admin can add for themselves. Phones are left out."""
        listed = {*self._chosen(), *self._switched_off()}
        names = notifiers(self._hass) if self._user.is_admin else []
        return [n for n in names if n not in listed and not phone_behind(self._hass, n)]

    def choose(self, notifier: str, *, chosen: bool) -> None:
        """Put a notifier in their `reach`, or take it out."""
        names, off = self._chosen(), self._switched_off()
        if notifier not in (*names, *off, *self._own_phones(), *self.others()):
            raise TranslatedError("delivery", "not_your_way")
        way = self._way(notifier)
        names, off = ([n for n in some if self._way(n) != way] for some in (names, off))
        if chosen:
            names.append(notifier)
        elif not self._user.is_admin and way not in map(self._way, self._own_phones()):
            off.append(notifier)  # So that they can have it back without asking an admin.
        options = dict(self._entry.options)
        for key, own in ((CONF_REACH, names), (CONF_REACH_OFF, off)):
            everybody = {**options.pop(key, {}), self._user.id: own}
            if everybody := {user: some for user, some in everybody.items() if some}:
                options[key] = everybody
        self._hass.config_entries.async_update_entry(self._entry, options=options)

    async def test(self, way_id: str, language: str) -> None:
        """Send a fixed text by one of their ways, and raise `TranslatedError` if that fails."""
        way = next((own.way for own in await self.ways() if own.id == way_id), None)
        if way is None:
            raise TranslatedError("delivery", "not_your_way")
        self._count_test()
        message = Message(
            key=f"test_{secrets.token_hex(8)}",
            to=Recipient("person", self._user.id),
            text=translate("delivery", "test", language, name=self._user.name or ""),
            language=language,
        )
        try:
            await self._service.ways.write(way, message)
        except Exception as err:
            # Not the error's text, in which an integration may quote its key.
            cause = getattr(err, "translation_key", None) or type(err).__name__
            name = way.name or way.target
            _LOGGER.warning("A test message failed by %s %s: %s", way.kind, name, cause)
            raise TranslatedError("delivery", "test_failed", name=name) from err

    def _count_test(self) -> None:
        tests, now = self._service.shared.kept.setdefault("reach_tests", {}), time.monotonic()
        recent = [then for then in tests.get(self._user.id, ()) if now - then < 60]
        if len(recent) >= MOST_TESTS_A_MINUTE:
            raise TranslatedError("delivery", "too_many", limit=MOST_TESTS_A_MINUTE)
        tests[self._user.id] = [*recent, now]

    def _chosen(self) -> list[str]:
        return reach_of(self._entry.options, self._user.id)

    def _switched_off(self) -> list[str]:
        return list(self._entry.options.get(CONF_REACH_OFF, {}).get(self._user.id, ()))

    def _own_phones(self) -> list[str]:
        """Return their phones' entities. A service is shared by all phones of one name."""
        own = [phone for phone in phones(self._hass) if phone.data.get("user_id") == self._user.id]
        return [name for phone in own for name in _notify_entities(self._hass, phone)]

    def _way(self, notifier: str) -> Way:
        if phone := phone_behind(self._hass, notifier):
            return Way("phone", phone.entry_id, phone.title)
        state = self._hass.states.get(notifier)
        return Way("notify", notifier, state.name if state else "")


def _notify_entities(hass: HomeAssistant, phone: ConfigEntry) -> list[str]:
    entities = er.async_entries_for_config_entry(er.async_get(hass), phone.entry_id)
    return [entity.entity_id for entity in entities if entity.domain == Platform.NOTIFY]
