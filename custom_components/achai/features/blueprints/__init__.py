"""The automation blueprints that come with Achai."""

from ..base.feature import Feature
from .copies import BlueprintCopies


class BlueprintsFeature(BlueprintCopies, Feature):
    """Keeps their copies up to date."""
