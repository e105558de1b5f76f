"""Pretabulated halos: HOD parameters in, statistics out."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from cicflow.device import POINTS_AT_ONCE, in_batches, runs_in_pieces, single
from cicflow.errors import Checks, InputError
from cicflow.model.grid import Grid, Occupancy, occupancy_at
from cicflow.model.hod import BUILT_IN, HOD, Bounds, Occupation, decorated_hod, hod_for
from cicflow.model.hod.definition import is_within
from cicflow.model.nodes import Nodes
from cicflow.model.profile import PhaseSpace
from cicflow.prediction.halotools_model import halotools_occupation
from cicflow.prediction.predictor import Predictor
from cicflow.samples.radial import RadialSelection
from cicflow.statistics import KINDS, Statistics, StatisticSet
from cicflow.storage import UNSTORED, Product

MAX_REDSHIFT_GAP = 0.3
Method = Callable[[Predictor, Occupancy, Mapping[str, Any]], Any]


class OutsideRangeWarning(UserWarning):
    """A prediction was asked for beyond the range that the table was made for."""


@dataclass(frozen=True, eq=False)
class Table(Product):
    """What `cicflow.tabulate` returns: the model of one halo catalogue.

    Attributes
    ----------
    fiducial, range : dict
        The parameters at which it is centred, and the [low, high] of each within which it is accurate.
    statistics : StatisticSet
        What it predicts, with their bins.
    redshift, matter_density : float
        Of the halos, and of the cosmology that turned their velocities into distances.
    """

    statistics: StatisticSet
    fiducial: dict[str, float]
    range: Bounds
    ceiling: np.ndarray  # (2, cells) the highest occupations within the range
    grid: Grid
    parts: dict[str, Any]  # by statistic, at the first of the nodes
    phase_space: PhaseSpace
    redshift: float
    matter_density: float
    secondary_name: str
    synthetic: bool
    occupation_name: str
    mass_definition: str = "vir"
    skip_checks: list[str] = field(default_factory=list)
    nodes: Nodes = Nodes()
    other_nodes: tuple[dict[str, Any], ...] = ()  # their parts
    halo_bias: np.ndarray | None = None  # (cells,)
    occupation: Occupation = field(default=decorated_hod, metadata=UNSTORED)
    selection: RadialSelection | None = field(default=None, metadata=UNSTORED)

    @classmethod
    def load(cls, path: str | Path, occupation: Occupation | None = None) -> Self:
        """Read a table. Files hold no code, so a user's own ``occupation`` is given again."""
        for kind in KINDS:
            kind.code("predict")
        table = super().load(path)
        built_in = {name_of(hod.occupation): hod.occupation for hod in BUILT_IN.values()}
        occupation = built_in.get(table.occupation_name) or occupation
        if occupation is None:
            raise InputError(
                f"{path} was made for the occupation function {table.occupation_name}; "
                "pass it as `occupation=`."
            )
        return replace(table, occupation=occupation)

    @cached_property
    def hod(self) -> HOD:
        """The occupation function, with its parameters."""
        return hod_for(self.occupation, self.range)

    @cached_property
    def predictor(self) -> Predictor:
        """The arrays, on JAX's default device."""
        by_node = (self.parts, *self.other_nodes)
        parts = {
            each.name: tuple(own[each.name].on_device(each, self.grid, self.selection) for own in by_node)
            for each in self.statistics.members
        }
        # First use may be inside a caller's jit or grad, whose tracers must not be kept.
        with jax.ensure_compile_time_eval():
            return jax.device_put(
                Predictor(
                    self.grid, parts, self.nodes, self.hod, self.statistics, tuple(self.statistics.blocks)
                )
            )

    def for_sample(self, z_range: Sequence[float] | None, selection: RadialSelection | None) -> Self:
        """The table as a sample sees it: thinned by its n(z), if that is not flat."""
        if z_range and abs(np.mean(z_range) - self.redshift) > MAX_REDSHIFT_GAP:
            fault = (
                f"The halos are at z = {self.redshift:.3g} and the galaxies at z = {np.mean(z_range):.3g}, "
                f"over {MAX_REDSHIFT_GAP} apart. Give a nearer snapshot."
            )
            Checks("halos", self.skip_checks, self.skip_checks).refuse("redshift", fault)
        return replace(self, selection=selection) if selection and selection.degree else self

    def check_statistics(self, measured: StatisticSet) -> None:
        """Refuse statistics that were measured with other bins or cylinders than were tabulated."""
        for member in measured.members:
            if fault := member.disagreement(self.statistics[member.name]):
                raise InputError(fault)

    def predict(self, params: Any, **settings: int) -> Statistics:
        """Every statistic at some parameters. It works under ``jit``, ``grad`` and ``vmap``.

        Parameters
        ----------
        params : dict or halotools HOD model
            Each parameter as a number, or as an array that adds leading axes to the results. Masses
            are log10(Msun/h). A halotools model is read at its present parameters.
        **settings
            ``moments``: how many moments of N to give, if not five.

        Returns
        -------
        Statistics
            ``n`` in (h/Mpc)^3, ``wp`` (bins,) in Mpc/h, ``cic_pmf`` (256,), ``cic_moments``,
            ``cic_thinned`` (chances,), and any multipoles and named cylinders.
        """
        predictor = self._predictor(settings)
        if isinstance(params, Mapping):
            return self.evaluate(predictor, Predictor.clipped_values, params)
        occupancy = jax.vmap(self.grid.average)(halotools_occupation(params, self)[None])
        return jax.tree.map(lambda values: values[0], predictor.values(occupancy, {}))

    def data_vector(self, params: Mapping[str, Any], *names: str, **settings: int) -> Any:
        """The blocks named (by default, each statistic's first), joined along the last axis; see
        `predict`.
        """
        predictor = self._predictor(settings).only(self.statistics.resolve(names or None))
        return self.evaluate(predictor, Predictor.vectors, params)

    def covers(self, params: Mapping[str, Any]) -> Any:
        """Whether each point lies within the table's range."""
        return is_within(self.hod.complete(params), self.range)

    def _predictor(self, settings: Mapping[str, int]) -> Predictor:
        if not settings.keys() <= {"moments"}:
            raise TypeError(f"A prediction takes only `moments`; {list(settings)} are set by `tabulate`.")
        statistics = (
            StatisticSet.of(self.statistics.settings | dict(settings), self.parts)
            if settings
            else self.statistics
        )
        return replace(self.predictor, statistics=statistics)

    def evaluate(self, predictor: Predictor, method: Method, params: Mapping[str, Any]) -> Any:
        """Call a method of ``predictor`` at parameters that broadcast together."""
        hod, is_traced = self.hod, any(isinstance(value, jax.core.Tracer) for value in params.values())
        hod.check(dict.fromkeys(params, 0.0) if is_traced else {k: single(v) for k, v in params.items()})
        xp: Any = jnp if is_traced else np
        given = hod.complete({name: xp.asarray(value, xp.float32) for name, value in params.items()})
        if not (is_traced or np.all(self.covers(given))):
            warnings.warn(
                f"These parameters lie outside the table's range {self.range}, where its sampled "
                "cylinders and pairs are noisier. Tabulate again with a wider `range`.",
                OutsideRangeWarning,
                stacklevel=3,
            )
        # Traced values cannot raise an error, so there a contradiction gives NaN.
        flaw = xp.where(
            hod.contradicts(given), xp.nan, xp.zeros(np.broadcast_shapes(*map(np.shape, given.values())))
        )
        points = {name: (given[name] + flaw).astype(xp.float32).ravel() for name in given}

        at = partial(_predict if runs_in_pieces(flaw) else _predict_compiled, predictor, method)
        batch_axes = 1
        if flaw.ndim and not is_traced:
            results = in_batches(at, points, POINTS_AT_ONCE)
        elif flaw.size > POINTS_AT_ONCE:
            # All at once they would outgrow the memory.
            results = jax.lax.map(
                lambda point: at(jax.tree.map(jnp.atleast_1d, point)), points, batch_size=POINTS_AT_ONCE
            )
            batch_axes = 2
        else:
            results = at(points)
        return jax.tree.map(lambda a: jax.device_put(a.reshape(flaw.shape + a.shape[batch_axes:])), results)


def _predict(predictor: Predictor, method: Method, points: Mapping[str, Any]) -> Any:
    return method(predictor, occupancy_at(predictor.grid, predictor.hod, points), points)


_predict_compiled = jax.jit(_predict, static_argnums=1)


def name_of(occupation: Occupation) -> str:
    """The name under which a table records its occupation function."""
    name = getattr(occupation, "__qualname__", type(occupation).__qualname__)
    return (
        name
        if any(occupation is hod.occupation for hod in BUILT_IN.values())
        else f"{occupation.__module__}.{name}"
    )
