from pathlib import Path

from cicflow.pipeline.job import log, running
from cicflow import synthetic_halos
from cicflow.synthetic.halo_files import write_hlist

with running(snakemake) as job:
    halos = synthetic_halos(**job.settings)
    write_hlist(Path(snakemake.output[0]), halos, job.settings["seed"])
    log.info("%d synthetic hosts", len(halos))
