"""The settings of the satellites at which a table is made, when those are parameters.

Every statistic is smooth in them. So each is tabulated at a few nodes, with the same random numbers, and a
polynomial through the nodes' predictions gives it anywhere between.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import qr

from cicflow.errors import InputError
from cicflow.model.hod import Bounds
from cicflow.storage import stored

# The polynomial is in ln sqrt(value² + softening²), since dispersions add in quadrature to other motions. By
# parameter: that softening, and the span that each degree above the first can follow to about 1%.
SMOOTHNESS = {
    "velocity_bias": (0.3, 0.8),
    "concentration_bias": (0.0, 1.45),
    "central_velocity_bias": (0.5, 0.5),
}
MAX_DEGREE = 4


@stored
@dataclass(frozen=True)
class Nodes:
    """By default a single node, at which nothing varies."""

    names: tuple[str, ...] = ()
    values: tuple[tuple[float, ...], ...] = ((),)  # (nodes, names)
    powers: tuple[tuple[int, ...], ...] = ((),)  # (nodes, names) of each of the polynomial's terms

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        for name in ("values", "powers"):
            object.__setattr__(self, name, tuple(map(tuple, getattr(self, name))))

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def spanning(cls, bounds: Bounds) -> "Nodes":
        """The fewest that serve those of the parameters in ``bounds`` that are the satellites' settings."""
        names = [name for name in SMOOTHNESS if name in bounds]
        if not names:
            return cls()
        degrees, axes = zip(*(_chebyshev_values(name, *bounds[name]) for name in names), strict=True)
        powers = [
            each
            for each in product(*(range(d + 1) for d in degrees))
            if np.divide(each, degrees).sum() < 1.001
        ]
        grid = cls(tuple(names), tuple(product(*axes)), tuple(powers))
        # Pivoting picks points whose terms are the most independent, which keeps the polynomial tame between.
        terms = np.linalg.qr(grid._terms_at_nodes())[0]
        chosen = qr(terms.T, pivoting=True)[2][: len(powers)]
        # The most central comes first, since the others take their choice of cylinders from it.
        offsets = np.array(list(product(*(np.linspace(-1, 1, d + 1) for d in degrees))))
        chosen = sorted(chosen, key=lambda row: (np.sum(offsets[row] ** 2), row))
        return cls(grid.names, tuple(grid.values[row] for row in chosen), grid.powers)

    def settings(self) -> list[dict[str, float]]:
        """At each node."""
        return [dict(zip(self.names, values, strict=True)) for values in self.values]

    def mix(self, by_node: Any, params: Mapping[str, Any]) -> Any:
        """From (points, nodes x entries) to (points, entries), at parameters that are each (points,)."""
        if not self.names:
            return by_node
        weights = self._terms(params) @ np.linalg.inv(self._terms_at_nodes()).astype(np.float32)
        return (weights[:, :, None] * by_node.reshape(len(by_node), len(self), -1)).sum(axis=1)

    def _terms_at_nodes(self) -> np.ndarray:
        return self._terms(dict(zip(self.names, np.transpose(self.values), strict=True)))

    def _terms(self, params: Mapping[str, Any]) -> Any:
        terms: list[Any] = [1.0] * len(self.powers)
        for number, name in enumerate(self.names):
            known = _stretched(name, np.array(self.values)[:, number])
            scaled = (2 * _stretched(name, params[name]) - float(known.max() + known.min())) / float(
                np.ptp(known)
            )
            terms = [term * scaled ** power[number] for term, power in zip(terms, self.powers, strict=True)]
        return terms[0].__array_namespace__().stack(terms, axis=-1)


def _stretched(name: str, values: Any) -> Any:
    return values.__array_namespace__().log(values**2 + SMOOTHNESS[name][0] ** 2) / 2


def _chebyshev_values(name: str, low: float, high: float) -> tuple[int, list[float]]:
    """The degree that a range needs, and the values among which its nodes are chosen."""
    softening, span = SMOOTHNESS[name]
    if low < 0 or low + softening == 0:
        raise InputError(f"The range of {name} starts at {low:g}; it must be positive.")
    start, end = _stretched(name, np.array([low, high]))
    degree = 1 + int(np.ceil((end - start) / span))
    if degree > MAX_DEGREE:
        raise InputError(f"The range of {name}, [{low:g}, {high:g}], is too wide to be tabulated; narrow it.")
    places = start + (end - start) * (1 + np.polynomial.chebyshev.chebpts1(degree + 1)) / 2
    return degree, np.sqrt(np.exp(2 * places) - softening**2).tolist()
