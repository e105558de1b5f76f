from cicflow.pipeline.job import log, running
from cicflow import estimate_errors, load
from cicflow.model.hod.user_file import import_occupation
from cicflow.storage import product_kind

with running(snakemake) as job:
    options, files = dict(job.settings), snakemake.input
    model = load(files.table, occupation=import_occupation(options.pop("occupation")))
    options["fibres"] = next(
        (load(path) for path in files.fibres if product_kind(path) == "FibreRecord"), None
    )
    errors = estimate_errors(model, load(files.measurement), load(files.survey), load(files.halos), **options)
    errors.save(snakemake.output[0], job.provenance)
    log.info(
        "Covariance from %s, with %.0f degrees of freedom; fibres shift counts by up to %.2f errors",
        *(errors.source, errors.dof, errors.fibre_bias),
    )
