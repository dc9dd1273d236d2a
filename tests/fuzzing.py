"""A plugin that runs only the seeded property tests, each with many other seeds."""

import inspect
import random

import pytest


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, nargs=2, required=True, metavar=("FIRST", "COUNT"))


def is_seeded(function):
    return "Random(" in inspect.getsource(function)


def pytest_generate_tests(metafunc):
    first, count = metafunc.config.getoption("seeds")
    if is_seeded(metafunc.function):
        metafunc.parametrize("salt", range(first, first + count), indirect=True)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if is_seeded(item.function)]


@pytest.fixture(autouse=True)
def salt(request, monkeypatch):
    class Salted(random.Random):
        def __init__(self, seed=None):
            super().__init__(f"{seed} {request.param}")

    monkeypatch.setattr(random, "Random", Salted)
