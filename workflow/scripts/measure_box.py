from dataclasses import replace

from cicflow.pipeline.job import log, running
from cicflow import measure_box
from cicflow.catalogs.boxes import read_box
from cicflow.measurement.observed import Observed

with running(snakemake) as job:
    measurement = measure_box(**read_box(**job.settings["read"]), **job.settings["measure"])
    measurement = replace(measurement, where=job.settings["read"]["where"])
    measurement.save(snakemake.output.measurement, job.provenance)
    Observed.of(measurement).save(snakemake.output.observed, job.provenance)
    log.info("n = %.4g (h/Mpc)^3, from %d galaxies", measurement.n, measurement.galaxies)
