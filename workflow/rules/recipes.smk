# Snakemake's record of each job's settings lives in .snakemake/, and is lost when results are copied. So each
# result holds its own recipe. If that is not today's, its job depends on a file that has just been written.

import time

from snakemake.io import apply_wildcards

from cicflow.pipeline.recipes import is_stale
from cicflow.storage import write_text

CLOCK = f".snakemake/cicflow/{plan.config['name']}.clock"
if workflow.is_main_process or not Path(CLOCK).exists():
    plainly(write_text, CLOCK, str(time.time()))


def clock_for(job_rule):
    def clock(wildcards):
        params = {
            key: value(wildcards) if callable(value) else value for key, value in job_rule.params.items()
        }
        output = apply_wildcards(str(job_rule.output[0]), dict(wildcards.items()))
        return CLOCK if workflow.is_main_process and is_stale(output, params) else ancient(CLOCK)

    return clock


for job_rule in workflow.rules:
    if job_rule.params.get("code"):
        job_rule.set_input(clock=clock_for(job_rule))
