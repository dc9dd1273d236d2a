"""Rules: what the home is told once, and keeps to."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from homeassistant.helpers.start import async_at_started

from ...agent.answer import Answer
from ...agent.effects import Effect, Level
from ...agent.entities import entity_of
from ...agent.messages import Call
from ...agent.planning import plan_call
from ...agent.policy import Objection, level_needed
from ...agent.request import Request, StoredCall
from ...agent.tool import ToolError
from ...imported import Imported
from ..base.feature import Abilities, AgentSettings, Shared
from .actions import ACTIONS
from .automations import retire_converted
from .house import HouseRules
from .planning import KEEP
from .reflexes import RulesReflex
from .rule import HouseRule, Rule, as_json
from .service import Rules
from .tools import rule_tools
from .websocket import COMMANDS

if TYPE_CHECKING:
    from .offers import Offers

_FOR_THE_PAGE: Imported[type[Offers]] = Imported(__name__, offers="offers.Offers")


class RulesFeature(Rules):
    """The running rules, with their tools and actions."""

    actions = ACTIONS
    commands = COMMANDS

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._offers: Offers | None = None
        self._judge = HouseRules(shared.index)
        self._is_read = asyncio.Event()

    async def start(self) -> None:
        """Start the rules, but not one that has become an automation."""
        await super().start()
        self._is_read.set()

        async def retire(_: object) -> None:
            await retire_converted(self)

        self._listeners += [
            self.hass.bus.async_listen("automation_reloaded", retire),
            async_at_started(self.hass, retire),
        ]

    async def offers(self) -> Offers:
        """Return what finds the offers, which only the Rules page needs."""
        await _FOR_THE_PAGE.load("offers")
        self._offers = self._offers or _FOR_THE_PAGE["offers"](self.shared)
        return self._offers

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tools and the reflex."""
        may_make = agent.home is not None and agent.has_tools("schedules")
        reflexes = {"rules": RulesReflex(self)} if may_make else {}
        return Abilities(tools=[rule_tools(self, agent)], reflexes=reflexes)

    async def objections(self, request: Request, effects: Sequence[Effect]) -> list[Objection]:
        """Have the gate refuse what a house rule forbids."""
        await self._is_read.wait()  # An overdue schedule may run as soon as it is loaded.
        return await self._judge.objections(self.house_rules(), request, effects)

    async def keep_now(self, request: Request, rule: Rule | HouseRule) -> Answer:
        """Keep a rule that a person has clicked on. That is their yes, but never an admin's."""
        agents = self.shared.agents
        own = (a for a in agents.values() if entity_of(self.hass, a.id) == request.agent_id)
        agent, call = next(own), Call(KEEP, {"rule": as_json(rule)})
        kind = StoredCall(call)
        with suppress(ToolError):  # The turn then says why.
            effects = (await plan_call(agent.new_turn(request), call))[2].effects
            if request.caller.person and level_needed(effects) is not Level.ADMIN:
                kind = StoredCall(call, effects)
        return await agent.ask(replace(request, kind=kind))
