"""The subentry flows that belong to no feature: models, agents and AI Task entities."""
