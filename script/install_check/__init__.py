"""Install the last commit in a clean Home Assistant, in each way that it is offered, and use it."""


class CheckError(Exception):
    """A check failed, for the reason given."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckError(otherwise)
