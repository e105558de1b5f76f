from cicflow.pipeline.job import log, running
from cicflow import read_fibres
from cicflow.catalogs.surveys.fibre_record import NoFibreRecord, has_tiles

with running(snakemake) as job:
    if has_tiles(**job.settings):
        record = read_fibres(**job.settings)
        log.info("%.1f%% of the targets have fibres", 100 * record.summary.completeness)
    else:
        record = NoFibreRecord()
        log.warning("The parent catalogue or its randoms have no NTILE, so the mocks will have no fibres")
    record.save(snakemake.output[0], job.provenance)
