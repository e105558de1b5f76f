"""Independent random streams from one seed."""

import zlib

import numpy as np

# Its multiples fill the unit interval more evenly than any other number's.
GOLDEN_RATIO = (1 + 5**0.5) / 2


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """A generator of its own for each purpose, so that no two draws are correlated."""
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])


def systematic_counts(expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Round each expected count up or down, without bias, spreading the picks evenly along the array."""
    passed = np.floor(np.cumsum(expected, dtype=np.float64) + rng.random())
    return np.diff(passed, prepend=0).astype(np.int64)


def capped_rates(
    importance: np.ndarray, total: float, cap: np.ndarray | float, copies: np.ndarray | float = 1.0
) -> np.ndarray:
    """Rates proportional to ``importance`` up to ``cap``, with sum(copies * rate) = ``total``."""
    rates = np.zeros(importance.shape)
    capped = np.zeros(importance.shape, bool)
    while (free := np.sum(copies * importance, where=~capped)) > 0:
        scale = (total - np.sum(copies * rates, where=capped)) / free
        rates = np.where(capped, cap, np.minimum(scale * importance, cap))
        if np.array_equal(rates >= cap, capped):
            break
        capped = rates >= cap
    return rates
