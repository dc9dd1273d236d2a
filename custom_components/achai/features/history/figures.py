"""Numbers and durations, worked out and worded for a model to repeat."""

import math
from collections.abc import Sequence


def figure(value: float, unit: str = "") -> str:
    """Return two decimals at most, or three digits of a value under one."""
    places = 2 if abs(value) >= 1 or not value else min(6, 2 - math.floor(math.log10(abs(value))))
    digits = f"{value:z.{places}f}".rstrip("0").rstrip(".")
    return f"{digits}{' ' if unit[:1].isalpha() else ''}{unit}"


def duration(seconds: float) -> str:
    """Return hours and minutes, or seconds for less than a minute."""
    if seconds < 59.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def mean(weighted: Sequence[tuple[float, float]], *, angles: bool) -> float:
    """Return the mean of values with their weights. That of the angles 350° and 10° is 0°."""
    if angles:
        east = sum(math.sin(math.radians(value)) * weight for value, weight in weighted)
        north = sum(math.cos(math.radians(value)) * weight for value, weight in weighted)
        return round(math.degrees(math.atan2(east, north)), 2) % 360
    total = sum(weight for _, weight in weighted)
    return sum(value * weight for value, weight in weighted) / total if total else weighted[-1][0]
