from cicflow.pipeline.job import running
from cicflow.importance.study import study_importance
from cicflow.measurement.observed import Observed
from cicflow.measurement.result import Measurement
from cicflow.model.hod.user_file import import_occupation
from cicflow.prediction.table import Table

with running(snakemake) as job:
    settings, files = job.settings, snakemake.input
    table = Table.load(files.table[0], import_occupation(settings["occupation"]))
    data = (Observed.load(files.observed[0]), next(map(Measurement.load, files.measurement), None))
    study = study_importance(table, *data, settings["points"], settings["seed"])
    study.save(snakemake.output[0], job.provenance)
