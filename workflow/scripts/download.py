from pathlib import Path

from cicflow.pipeline.job import running
from cicflow.catalogs.download import download
from cicflow.pipeline.fingerprints import mark_downloaded

with running(snakemake) as job:
    path = Path(snakemake.output[0])
    download(job.settings["url"], path)
    mark_downloaded(path)
