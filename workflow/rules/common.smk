# The plan that every rule reads, and how rules size themselves.

import re
from pathlib import Path

from snakemake.exceptions import WorkflowError

from cicflow.errors import InputError
from cicflow.pipeline.extras import require_extra
from cicflow.pipeline.fingerprints import code_digest
from cicflow.pipeline.gpu import estimate_job_memory_mb, get_free_gpu_memory_mb
from cicflow.pipeline.plan import Plan

MOST_THREADS = 8


def plainly(function, *arguments):
    """Call, and show a user's mistake as Snakemake shows its own."""
    try:
        return function(*arguments)
    except InputError as error:
        raise WorkflowError(str(error)) from None


ROOT = Path(workflow.basedir)
ENVIRONMENT = str(ROOT / "workflow/envs/cicflow.yaml")
SCHEMA = ROOT / "workflow/schemas/config.schema.yaml"
plan = plainly(Plan, config, SCHEMA, [Path(file) for file in workflow.configfiles])
OUT = plan.folder
SAMPLE = f"{OUT}/{{sample}}"
LOGS = f"{OUT}/logs"
STATISTICS = sorted({name for key in plan.samples for name in plan.statistic_names(key)})
OCCUPATION_FILE = [plan.hod.file] if plan.hod.file else []
GPU = (
    {"gpu": 1, "gpu_memory_mb": estimate_job_memory_mb(plan.config["model"])}
    if plan.config["device"] == "gpu"
    else {}
)
# On a workstation, only as many jobs run at once as fit the card. A cluster gives each job its own.
if (
    GPU
    and workflow.local_exec
    and workflow.is_main_process
    and "gpu_memory_mb" not in workflow.global_resources
):
    workflow.register_resource("gpu_memory_mb", get_free_gpu_memory_mb())


def one_of(names):
    """A wildcard constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def code(script, statistic="*"):
    """A param that reruns a rule when its script, or a module that it imports, is edited."""
    return code_digest(ROOT / "workflow/scripts" / f"{script}.py", statistic)


def threads_for_input(wildcards, input):
    """On a cluster, a thread for each 40 MB of input."""
    return min(MOST_THREADS, 1 + int(input.size_mb / 40))


def sample_threads():
    """Samples side by side use a workstation better than threads do."""
    if workflow.remote_exec or not workflow.local_exec:
        return threads_for_input
    return max(1, min(MOST_THREADS, (workflow.resource_settings.cores or 1) // len(plan.samples)))


def sized(base, per_input_mb, part=None):
    """A resource that grows with the input, or with a named part of it, and by half with each retry."""

    def resource(wildcards, input, attempt):
        size_mb = (
            sum(Path(file).stat().st_size for file in getattr(input, part)) / 1e6 if part else input.size_mb
        )
        return round((base + per_input_mb * size_mb) * 1.5 ** (attempt - 1))

    return resource


def halo_product(key):
    return f"{OUT}/inputs/{plan.snapshot(key)}.h5"


def products(name, samples=plan.samples):
    return [f"{OUT}/{key}/{name}.h5" for key in samples]


def reported(path, category):
    """Mark a file for the report, with the caption of the same name."""
    name = Path(path).stem
    caption = str(ROOT / "workflow/report" / f"{name}.rst")
    return report(path, caption=caption, category=category, labels={"name": name})


def figure(name, category="Figures"):
    return [f"{OUT}/figures/{name}.pdf", reported(f"{OUT}/figures/{name}.png", category)]


def table(name):
    return [f"{OUT}/tables/{name}.tex", reported(f"{OUT}/tables/{name}.csv", "Tables")]


wildcard_constraints:
    sample=one_of(plan.samples),
    statistic=one_of(STATISTICS),
    snapshot=one_of(plan.inputs.snapshots),
