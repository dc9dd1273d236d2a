"""Exact arithmetic, and the clock."""

import random
from fractions import Fraction

import pytest


@pytest.fixture
async def calculate(unfurnished):
    house = await unfurnished.start(False)

    async def run(expression):
        return (await house.call("math__calculate", expression=expression))["result"]

    return run


async def test_results_are_exact(calculate):
    for expression, result in {
        "0.1 + 0.2": "0.3",
        "0.1 + 0.2 == 0.3": True,
        "9.11 > 9.9": False,
        "1 < 2 <= 2": True,
        "2^100": "1267650600228229401496703205376",
        "（３＋４）×５ =": "35",
        "-2^2 + 7 % 4 + 7 // 2": "2",
        "round(2.5) + round(1.005, 2)": "4.01",
        "sqrt(2.25) * max(1, 2) + abs(-1)": "4",
        "1e3 / 8": "125",
    }.items():
        assert await calculate(expression) == {"result": result}, expression


async def test_what_is_rounded_says_so(calculate):
    assert await calculate("1/3") == {
        "result": "0.333333333333333",
        "rounded": True,
        "fraction": "1/3",
    }
    assert await calculate("sqrt(2)") == {"result": "1.41421356237310", "rounded": True}


async def test_nothing_else_is_evaluated(calculate):
    for expression, error in {
        "1/0": "zero",
        "9^9^9": "too large",
        "1e999999999": "too large",
        "round(1, 999999999)": "too large",
        "sqrt(-1)": "Use numbers",
        "__import__('os').getcwd()": "Use numbers",
        "'a' * 3": "Use numbers",
        "True + 1": "Use numbers",
        "1 << 9": "Use numbers",
        "(" * 240 + "1" + ")" * 240: "Use numbers",
        "1+" * 300: "too long",
    }.items():
        assert error in str(await calculate(expression)), expression


async def test_random_sums_agree_with_fractions(calculate):
    rng = random.Random(1)

    def build(depth):
        if not depth:
            text = f"{rng.randint(1, 999)}.{rng.randint(0, 99)}"
            return text, Fraction(text)
        (left, a), (right, b) = build(depth - 1), build(rng.randrange(depth))
        sign, value = rng.choice([("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)])
        return f"({left} {sign} {right})", value

    for _ in range(100):
        text, value = build(3)
        result = await calculate(text)
        assert Fraction(result.get("fraction", result["result"])) == value, text


@pytest.mark.freeze_time("2026-03-01 23:30:00+00:00")
async def test_the_time_is_told_for_any_zone(unfurnished):
    house = await unfurnished.start(False)
    result = (await house.call("time__now", time_zone="Asia/Shanghai"))["result"]
    assert (result["date"], result["time"], result["weekday"]) == (
        "2026-03-02",
        "07:30:00",
        "Monday",
    )
    for zone in ("Mars/Base", "../etc"):
        assert (
            "not a time zone" in (await house.call("time__now", time_zone=zone))["result"]["error"]
        )
