from cicflow.pipeline.job import log, running
from cicflow import load, populate
from cicflow.model.hod.user_file import import_occupation
from cicflow.report.export import write_mock

with running(snakemake) as job:
    options = job.settings | {"occupation": import_occupation(job.settings["occupation"])}
    halos, fit = load(snakemake.input.halos), load(snakemake.input.fit)
    table = load(snakemake.input.table, occupation=options["occupation"])
    galaxies = populate(
        halos, fit.best, secondary_bins=table.grid.secondary_bins, **options, **vars(table.phase_space)
    )
    write_mock(snakemake.output[0], galaxies, halos, fit.best)
    log.info(
        "%d synthetic galaxies, %.1f%% of them satellites", len(galaxies), 100 * (~galaxies.is_central).mean()
    )
