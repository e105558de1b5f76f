import shutil
from pathlib import Path

from cicflow.pipeline.job import log, running
from cicflow import load
from cicflow.inference.fit import SampleFitter
from cicflow.inference.sampling.settings import Sampling
from cicflow.model.hod.user_file import import_occupation

with running(snakemake) as job:
    settings = job.settings
    files = snakemake.input
    likelihood = snakemake.wildcards.likelihood
    fitter = SampleFitter(
        model=load(files.table, occupation=import_occupation(settings["occupation"])),
        stats=load(files.observed),
        errors=next(map(load, files.errors), None),
        likelihood=likelihood,
        most_below_floor=settings["most_below_floor"],
        settings=Sampling(**settings["sampling"]),
        seed=settings["seed"],
    )
    # All are validated before any is sampled, so that one that is refused wastes no time.
    variants = {name: fitter.prepare(**variant) for name, variant in settings["variants"].items()}

    # Not a declared output, since Snakemake deletes those when a job is killed.
    checkpoints = Path(files.table).with_name(f".checkpoints_{likelihood}")
    for (name, targets), output in zip(variants.items(), snakemake.output, strict=True):
        log.info("Fitting %s", name)
        fitter.run(targets, checkpoints / name / job.stamp[:16]).save(output, job.provenance)
    shutil.rmtree(checkpoints)
