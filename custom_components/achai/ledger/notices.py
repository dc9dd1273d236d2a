"""The repairs about receipts and the database."""

from collections.abc import Iterable, Mapping

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.util import dt as dt_util

from ..agent.receipts import Receipt
from ..const import DOMAIN
from ..problems import code_span

UNKNOWN_OUTCOME = "unknown_outcome"
CORRUPT = "database_corrupt"
UNWRITABLE = "database_unwritable"


def about(hass: HomeAssistant, receipts: Iterable[Receipt]) -> dict[str, dict[str, str]]:
    """Return what the repair of each receipt says. Every user can list repairs."""
    return {
        receipt.id: {
            "tool": receipt.tool,
            "targets": code_span(", ".join(entity_names(hass, receipt.targets)) or receipt.tool),
            "time": f"{dt_util.as_local(dt_util.utc_from_timestamp(receipt.time)):%F %T}",
            "receipt_id": receipt.id,
        }
        for receipt in receipts
    }


def entity_names(hass: HomeAssistant, targets: Iterable[str]) -> list[str]:
    """Name the targets that are entities. Any other may be someone's words, such as a path."""
    return [state.name for target in targets if (state := hass.states.get(target))]


def show(hass: HomeAssistant, kind: str, repairs: Mapping[str, dict[str, str]]) -> None:
    """Make these the only repairs of their kind."""
    wanted = {f"{kind}_{key}": key for key in repairs}
    for domain, issue_id in list(ir.async_get(hass).issues):
        if domain == DOMAIN and issue_id.startswith(kind) and issue_id not in wanted:
            ir.async_delete_issue(hass, DOMAIN, issue_id)
    fixable = kind == UNKNOWN_OUTCOME
    for issue_id, key in wanted.items():
        ir.async_create_issue(
            hass,
            DOMAIN,
            issue_id,
            data={"receipt_id": key} if fixable else None,
            is_fixable=fixable,
            severity=ir.IssueSeverity.WARNING if fixable else ir.IssueSeverity.ERROR,
            translation_key=kind,
            translation_placeholders=repairs[key],
        )
