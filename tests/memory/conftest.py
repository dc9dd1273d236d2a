"""A home whose memory is searched by keywords."""

import pytest

OPTIONS = {"embedding": "off"}


@pytest.fixture
async def home(unfurnished):
    return await unfurnished.start(options=OPTIONS)


@pytest.fixture
async def modelless(unfurnished):
    return await unfurnished.start(model=False, options=OPTIONS)


async def recalled(home, query, **more):
    return [found["text"] for found in (await home.act("recall", query=query, **more))["results"]]


async def stored(home, kind):
    messages = (await home.act("export_memory"))["messages"]
    return [message["text"] for message in messages if message["kind"] == kind]
