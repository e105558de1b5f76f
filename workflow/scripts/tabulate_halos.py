from cicflow.pipeline.job import log, running
from cicflow import load, matched_fiducial, tabulate
from cicflow.model.hod import hod_for
from cicflow.model.hod.user_file import import_occupation

with running(snakemake) as job:
    options, halos = dict(job.settings), load(snakemake.input.halos)
    occupation = import_occupation(options.pop("occupation"))
    for observed in map(load, snakemake.input.observed):
        # The HOD is that of the peak of n(z).
        n = observed.vector[0] / (observed.selection.mean_completeness if observed.selection else 1)
        options["fiducial"] = matched_fiducial(halos, n, occupation, options["fiducial"])
        log.info("The fiducial that has n = %.3g is %s", n, options["fiducial"])
    options["range"] = (
        hod_for(occupation, options["fiducial"]).wide_range(options["fiducial"]) | options["range"]
    )
    tabulate(halos, occupation=occupation, **options).save(snakemake.output[0], job.provenance)
