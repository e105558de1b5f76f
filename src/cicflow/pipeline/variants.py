"""What each of a sample's fits takes: its statistics, scales, priors and fixed parameters."""

from collections.abc import Sequence

from cicflow.errors import InputError
from cicflow.inference.scales import cut_scales
from cicflow.pipeline.config import Config
from cicflow.pipeline.hod_plan import HodPlan
from cicflow.statistics import CIC_FORMS, StatisticSet

NOTHING_OF_ITS_OWN: Config = {"statistics": None, "scales": {}, "priors": {}, "fixed": {}}


def sample_variants(
    hod: HodPlan, sample: Config, known: StatisticSet, held: Sequence[str] | None
) -> dict[str, Config]:
    """By variant, keywords of `cicflow.fit`. A variant overrules the sample, and the sample the run.

    ``held`` are the blocks of a supplied data vector, which are fitted in the form that they have.
    """
    fit = hod.fit
    variants: dict[str, Config] = {}
    for given in fit["variants"]:
        own: Config = NOTHING_OF_ITS_OWN | ({"name": given} if isinstance(given, str) else given)
        if own["name"].lower() in map(str.lower, variants):
            raise InputError(f"`fit.variants` has two named {own['name']}.")
        chosen = own["statistics"] or sample["fit"]["statistics"] or fit["statistics"]
        if held:
            chosen = [name for name in held if not chosen or {name, known[name].name} & set(chosen)]
        else:
            chosen = chosen or [member.name for member in known.members]
            chosen = [
                block for name in chosen for block in (CIC_FORMS[fit["cic"]] if name == "cic" else [name])
            ]
        if own["name"] == "no_cic":
            chosen = [name for name in chosen if not known[name].is_costly]
        if not chosen:
            raise InputError(
                f"The variant {own['name']} has no statistic to fit for the sample {sample['name']}."
            )
        scales = fit["scales"] | sample["fit"]["scales"] | own["scales"]
        cut_scales(known, known.resolve(chosen), scales)
        no_bias = dict.fromkeys(hod.assembly_bias if own["name"] == "no_assembly_bias" else (), 0.0)
        variants[own["name"]] = {
            "statistics": chosen,
            "scales": {
                name: span for name, span in scales.items() if known[name] in known.only(chosen).members
            },
            "priors": hod.priors(own["priors"]),
            "fixed": hod.fixed(own["fixed"] | no_bias, own["priors"]),
        }
    return variants


def forecast_choices(known: StatisticSet, held: Sequence[str] | None) -> dict[str, list[str]]:
    """n and w_p; the paper's statistics; those with each further one; and all of them."""
    groups = [[member.name] for member in known.members if member.name != "cylinders"]
    groups += [
        [name] for member in known.members if member.name == "cylinders" for name in member.block_names
    ]
    if held:
        groups = [[name for name in held if group[0] in (name, known[name].name)] for group in groups]
    names = [name for group in groups for name in group]
    cheap, paper = (
        [name for name in names if known[name].name in kinds] for kinds in (("n", "wp"), ("n", "wp", "cic"))
    )
    choices = [cheap, paper, *([*paper, *group] for group in groups if not set(group) <= set(paper)), names]
    unique = {frozenset(each): each for each in choices[::-1] if each}
    return {" + ".join(each): each for each in sorted(unique.values(), key=choices.index)}
