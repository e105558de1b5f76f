from pathlib import Path

from cicflow.pipeline.job import log, running
from cicflow.catalogs.halos.simulation import Halos
from cicflow.cosmology import Cosmology
from cicflow.model.hosts import prepare_hosts
from cicflow.model.profile import PhaseSpace
from cicflow.synthetic.fibres import Fibres
from cicflow.synthetic.survey import make_targets
from cicflow.synthetic.survey_files import write_edr_files

with running(snakemake) as job:
    cosmology, seed = Cosmology(job.settings["cosmology"]), job.settings["seed"]
    hosts = prepare_hosts(Halos.load(snakemake.input[0]), PhaseSpace(), cosmology)
    targets = make_targets(hosts, job.settings["hod"], cosmology, Fibres(), seed, job.settings["rosettes"])
    write_edr_files(Path(snakemake.output[0]).parent, targets, job.settings["random_files"], seed)
    log.info("%d synthetic targets, %.1f%% observed", len(targets.observed), 100 * targets.observed.mean())
