"""The repairs about receipts and the database."""

from collections.abc import Collection, Iterable, Mapping

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir
from homeassistant.util import dt as dt_util

from ...agent.entities import entity_names
from ...agent.receipts import Receipt
from ...const import DOMAIN
from ...language import translate
from ...problems import code_span

UNKNOWN_OUTCOME = "unknown_outcome"
CORRUPT = "database_corrupt"
UNWRITABLE = "database_unwritable"
REPLACED = "database_replaced"
INCIDENTS = {
    "deleted": "database_deleted",
    "missing": "database_missing",
    "dropped": "receipts_dropped",
}
"""Repairs by the key that the incident is stored under. Each stays until an admin has read it."""
KINDS = (UNKNOWN_OUTCOME, CORRUPT, UNWRITABLE, REPLACED, *INCIDENTS.values())

_TABLES = {
    "chats": ("chats", "messages", "checkpoints", "redos"),
    "memories": ("memories", "passages", "forgotten", "fact_versions"),
    "documents": ("documents", "folders", "drafts", "chunks"),
    "receipts": ("receipts", "requests", "approvals"),
    "schedules": ("schedules", "put_backs"),
    "rules": ("rules",),
    "readings": ("readings",),
    "marks": ("marks",),
}


def placeholders_of(hass: HomeAssistant, receipts: Iterable[Receipt]) -> dict[str, dict[str, str]]:
    """Return what the repair of each receipt says. Every user can list repairs."""
    return {
        receipt.id: {
            "tool": receipt.tool,
            "targets": code_span(", ".join(entity_names(hass, receipt.targets)) or receipt.tool),
            "time": local_time(receipt.time),
            "receipt_id": receipt.id,
        }
        for receipt in receipts
    }


def local_time(timestamp: float) -> str:
    """Return a moment as a repair shows it."""
    return f"{dt_util.as_local(dt_util.utc_from_timestamp(timestamp)):%F %T}"


def losses(hass: HomeAssistant, tables: Collection[str] | None) -> str:
    """Say what a rebuild lost, given the tables that it could not read whole."""
    if not tables:
        return translate(
            "receipts", "lost_unknown" if tables is None else "lost_nothing", hass.config.language
        )
    kinds = [kind for kind, own in _TABLES.items() if not set(own).isdisjoint(tables)] or ["other"]
    heading, *items = (
        translate("receipts", f"lost_{k}", hass.config.language) for k in ("some", *kinds)
    )
    return "\n- ".join([heading, *items])


def show(hass: HomeAssistant, kind: str, repairs: Mapping[str, dict[str, str]]) -> None:
    """Make these the only repairs of their kind."""
    wanted = {f"{kind}_{key}": key for key in repairs}
    for domain, issue_id in list(ir.async_get(hass).issues):
        if domain == DOMAIN and issue_id.startswith(kind) and issue_id not in wanted:
            ir.async_delete_issue(hass, DOMAIN, issue_id)
    fixable = kind == UNKNOWN_OUTCOME or kind in INCIDENTS.values()
    for issue_id, key in wanted.items():
        ir.async_create_issue(
            hass,
            DOMAIN,
            issue_id,
            data={"receipt_id" if kind == UNKNOWN_OUTCOME else "incident": key}
            if fixable
            else None,
            is_fixable=fixable,
            severity=ir.IssueSeverity.WARNING
            if kind == UNKNOWN_OUTCOME
            else ir.IssueSeverity.ERROR,
            translation_key=kind,
            translation_placeholders=repairs[key],
        )
