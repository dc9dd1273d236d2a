"""The button entities of all features."""

from .runtime import async_setup_features_platform

PARALLEL_UPDATES = 0

async_setup_entry = async_setup_features_platform
