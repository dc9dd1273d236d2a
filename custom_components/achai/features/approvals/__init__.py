"""Calls that wait for an admin."""

from ..base.feature import Feature
from .actions import ACTIONS
from .queue import Approvals


class ApprovalsFeature(Approvals, Feature):
    """Follows the `ApprovalQueue` protocol."""

    actions = ACTIONS
