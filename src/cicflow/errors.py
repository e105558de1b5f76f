"""The error that users can act on."""

from collections.abc import Sequence

import numpy as np


class InputError(ValueError):
    """A file, setting or argument is unusable; the message gives the cause and the cure."""


class WriteError(InputError, OSError):
    """A result could not be written, as when the disk is full."""


def check_range(source: object, name: str, values: np.ndarray, low: float, high: float, meaning: str) -> None:
    """Refuse a column with any value outside [low, high], or NaN."""
    wrong = ~((values >= low) & (values <= high))
    if wrong.any():
        raise InputError(
            f"{source}: column {name} has {values[wrong].flat[0]:g} ({wrong.sum()} of its values "
            f"are missing or outside {low:g} to {high:g}). It must be {meaning}."
        )


def check_limit(name: str, value: float, most: float) -> None:
    """Refuse a setting past the limit of size that config/README.md states for it."""
    if value > most:
        raise InputError(f"{name} is {value:g}, past its limit of {most:g}.")


class Checks:
    """Refusals of input that is most likely a mistake, but that a user may mean.

    Parameters
    ----------
    section : str
        Where a config names the checks to skip.
    known, skipped : sequence of str
        The names of all the checks, and of those that the user has turned off.
    """

    def __init__(self, section: str, known: Sequence[str], skipped: Sequence[str]) -> None:
        self.section, self.skipped = section, [skipped] if isinstance(skipped, str) else list(skipped)
        if unknown := set(self.skipped) - set(known):
            raise InputError(f"`skip_checks` names {sorted(unknown)}; the checks are {list(known)}.")

    def refuse(self, name: str, fault: str | None) -> None:
        """Raise an InputError for a ``fault``, unless there is none or the check ``name`` is skipped."""
        if fault and name not in self.skipped:
            raise InputError(f"{fault} If this is meant, add `{name}` to `{self.section}.skip_checks`.")
