from cicflow.pipeline.job import running
from cicflow.importance.result import Importance
from cicflow.randomness import stream
from cicflow.report.importance_figures import draw_beeswarms, draw_importance
from cicflow.report.results import origin
from cicflow.report.style import save

with running(snakemake, digest_inputs=False) as job:
    study, labels = Importance.load(snakemake.input[0]), job.settings["labels"]
    label = origin(study.synthetic_galaxies, study.synthetic_halos)
    save(draw_importance(study, labels), snakemake.output.importance, label)
    save(
        draw_beeswarms(study, labels, stream(job.settings["seed"], "beeswarm")),
        snakemake.output.beeswarm,
        label,
    )
