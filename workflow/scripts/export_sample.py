from cicflow.pipeline.job import running
from cicflow import export, load

with running(snakemake, digest_inputs=False):
    files, made = snakemake.input, snakemake.output
    export(load(files.data), made.data[0])
    for source, path in zip(files.fits, made.chains, strict=True):
        export(load(source), path)
