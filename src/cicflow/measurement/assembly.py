"""Each statistic's counts, joined into a Measurement."""

from collections.abc import Mapping
from typing import Any

from cicflow.catalogs.surveys.survey import assignment_probability
from cicflow.measurement.result import Measurement
from cicflow.samples.sample import Sample
from cicflow.statistics import SETTINGS, Statistics, StatisticSet
from cicflow.statistics.statistic import Counts


def assemble(
    sample: Sample, statistics: StatisticSet, counts: Mapping[str, Counts], settings: Mapping[str, Any]
) -> Measurement:
    """From ``counts`` by statistic, made with ``settings``. A statistic with no values is left out."""
    return joined(
        statistics,
        counts,
        where=sample.where,
        z_range=sample.z_range,
        mag_max=sample.mag_max,
        area=sample.geometry.area,
        volume=float(sample.geometry.region_volume.sum()),
        galaxies=int(sample.is_member.sum()),
        mean_fibre_probability=float(
            assignment_probability(sample.galaxies.bitweights[sample.is_member]).mean()
        ),
        synthetic=sample.synthetic,
        selection=sample.geometry.selection,
        options={k: v for k, v in settings.items() if k not in SETTINGS and isinstance(v, str | float | int)},
    )


def joined(statistics: StatisticSet, counts: Mapping[str, Counts], **about: Any) -> Measurement:
    """``about`` gives the fields of a Measurement that describe its sample."""
    resampled = {name: values for each in counts.values() for name, values in each.values.items()}
    statistics = statistics.only(resampled)
    return Measurement(
        values=Statistics({name: resampled[name][0] for name in statistics.blocks}),
        jackknife=Statistics({name: resampled[name][1:] for name in statistics.blocks}),
        statistics=statistics,
        notes={name: note for each in counts.values() for name, note in each.notes.items()},
        **about,
    )
