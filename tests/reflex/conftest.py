"""Homes in which no model can cover for a reflex."""

import pytest


@pytest.fixture
async def english(furnished):
    return await furnished.start(model=False)


@pytest.fixture
async def chinese(unfurnished):
    await unfurnished.furnish("zh-Hans")
    return await unfurnished.start(model=False)
