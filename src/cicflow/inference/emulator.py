"""Costly statistics interpolated between predictions of the table, for use within one posterior on a CPU.

It interpolates over what is cheap to compute exactly (the other statistics and the occupations) and not over
the parameters, on which counts depend far less smoothly. Its vectors are those at every one of a table's
nodes, so the satellites' parameters enter afterwards, as they do for the table.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from cicflow.model.grid import Occupancy
from cicflow.prediction.predictor import Predictor

# Its arrays always have room for so many examples, so that training changes nothing that is compiled.
CAPACITY = 1024
# For clustering, where galaxies live, and how rich halos are: principal components kept, and how
# far they are whitened. At 0.5, faint ones count for more than their size but less than strong ones.
COMPONENTS = ((10, 0.5), (14, 0.5), (6, 0.25))
COMPONENT_COUNT = sum(count for count, _ in COMPONENTS)
# Keeps the coefficients small enough for single precision.
SMOOTHING = 1e-5


def summaries(cheap: Predictor, occupancy: Occupancy) -> Any:
    """At each point: the cheap data vector, then two functions of the class occupations."""
    shares = occupancy.classes * cheap.grid.class_halos / jnp.maximum(occupancy.total, 1e-20)[:, None, None]
    parts = (
        jnp.sqrt(jnp.abs(shares) + 1e-12).reshape(len(shares), -1),
        jnp.log(occupancy.classes[:, 1] + 0.5),
    )
    return jnp.hstack([cheap.vectors_by_node(occupancy), *parts])


class Examples(NamedTuple):
    """Predictions of the table, a row for each point."""

    summaries: np.ndarray
    vectors: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        """Concatenate the rows, in order."""
        return cls(*map(np.vstack, zip(*parts, strict=True)))


class Emulator(NamedTuple):
    """Cubic radial basis functions with a linear term, over principal components of the `summaries`."""

    placement: Any  # (cheap entries, entries) 1 where an entry of the data vector is a cheap one
    scale: Any  # (cheap entries,) above which they enter by their logarithm
    centre: Any  # (summaries,)
    axes: Any  # (summaries, components)
    known: Any  # (CAPACITY, components)
    coefficients: Any  # (CAPACITY + components + 1, entries)

    @classmethod
    def create_untrained(cls, placement: np.ndarray, class_count: int) -> "Emulator":
        """Return one that predicts 0 for costly entries, with the shapes of a trained one."""
        cheap_count, entry_count = placement.shape
        input_count = cheap_count + 3 * class_count
        return cls(
            placement,
            np.ones(cheap_count),
            np.zeros(input_count),
            np.zeros((input_count, COMPONENT_COUNT)),
            np.zeros((CAPACITY, COMPONENT_COUNT)),
            np.zeros((CAPACITY + COMPONENT_COUNT + 1, entry_count)),
        )

    @classmethod
    def train(cls, examples: Examples, placement: np.ndarray) -> "Emulator":
        """On the latest CAPACITY of the examples."""
        summaries, vectors = (values[-CAPACITY:] for values in examples)
        cheap, scale = len(placement), np.median(np.abs(summaries[:, : len(placement)]), axis=0) / 2 + 1e-20
        inputs = _inputs(summaries, scale)
        groups = np.split(inputs, [cheap, cheap + (inputs.shape[1] - cheap) // 3 * 2], axis=1)
        axes = block_diag(*(_principal_axes(g, *c) for g, c in zip(groups, COMPONENTS, strict=True)))
        known = (inputs - inputs.mean(axis=0)) @ axes
        linear, count = np.column_stack([known, np.ones(len(known))]), len(known)
        system = np.block(
            [
                [cdist(known, known) ** 3 + SMOOTHING * np.eye(count), linear],
                [linear.T, -1e-9 * np.eye(linear.shape[1])],
            ]
        )
        targets = np.pad(vectors * ~placement.any(axis=0), ((0, linear.shape[1]), (0, 0)))
        coefficients = np.insert(np.linalg.solve(system, targets), [count] * (CAPACITY - count), 0, axis=0)
        return cls(
            placement,
            scale,
            inputs.mean(axis=0),
            axes,
            np.resize(known, (CAPACITY, axes.shape[1])),
            coefficients,
        )

    def vectors(self, summaries: Any) -> Any:
        """Whole data vectors, (points, entries); in NumPy or JAX."""
        xp, places = summaries.__array_namespace__(), self._places(summaries)
        squared = (places**2).sum(axis=1)[:, None] + (self.known**2).sum(axis=1) - 2 * places @ self.known.T
        radial = squared * xp.sqrt(xp.abs(squared) + 1e-12)
        interpolated = radial @ self.coefficients[:CAPACITY] + places @ self.coefficients[CAPACITY:-1]
        return summaries[:, : len(self.scale)] @ self.placement + interpolated + self.coefficients[-1]

    def farthest(self, summaries: np.ndarray, count: int) -> list[int]:
        """Rows of ``summaries``, each the farthest from the points known and from the rows before it."""
        places, rows = self._places(summaries), []
        gaps = cdist(places, self.known).min(axis=1)
        for _ in range(count):
            rows.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, np.linalg.norm(places - places[rows[-1]], axis=1))
        return rows

    def _places(self, summaries: Any) -> Any:
        return (_inputs(summaries, self.scale) - self.centre) @ self.axes


def _inputs(summaries: Any, scale: Any) -> Any:
    xp = summaries.__array_namespace__()
    return xp.concat([xp.asinh(summaries[:, : len(scale)] / scale), summaries[:, len(scale) :]], axis=1)


def _principal_axes(values: np.ndarray, most: int, whitening: float) -> np.ndarray:
    offsets = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    sizes, axes = np.sqrt(variances[::-1][:most].clip(min=1e-30)), axes[:, ::-1][:, :most]
    # Components at the level of rounding, as when few parameters are free, are left out.
    axes = axes * (sizes > 1e-3 * sizes[0] + 1e-4) / sizes**whitening
    axes /= np.sqrt((values @ axes).var(axis=0).sum() + 1e-30)
    return np.pad(axes, ((0, 0), (0, most - axes.shape[1])))
