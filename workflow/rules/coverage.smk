# Whether the error bars are true: the coverage study, the bias of inverse fibre weights, and biased satellites.

COVERAGE = plan.config["coverage"]
TRIAL = {
    "box_size": COVERAGE["box_size"],
    "bins": plan.statistics.settings,
    "cosmology": plan.config["cosmology"],
    "seed": plan.seed,
}
TRIAL_TABLE = {
    key: plan.config["model"][key] for key in ("axes", "cylinders_searched", "cylinders_kept", "pairs")
}
TRIAL_MEMORY = sized(2000 + 40 * (COVERAGE["box_size"] / 100) ** 3, 0)


rule cover_batch:
    output:
        f"{OUT}/coverage/batch_{{batch}}.h5",
    log:
        f"{LOGS}/cover_batch/{{batch}}.log",
    wildcard_constraints:
        batch=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TRIAL_MEMORY,
        runtime=sized(20 + 3 * COVERAGE["mocks_per_batch"], 0),
    params:
        settings={
            "mocks": COVERAGE["mocks_per_batch"],
            "trial": TRIAL | {"mag_max": COVERAGE["mag_max"]},
            "table": TRIAL_TABLE,
        },
        jax=plan.jax("cpu"),
        code=code("cover_batch"),
    script:
        "../scripts/cover_batch.py"


rule report_coverage:
    input:
        batches=[f"{OUT}/coverage/batch_{batch}.h5" for batch in range(COVERAGE["batches"])],
    output:
        table=table("coverage"),
        detections=f"{OUT}/tables/detections.csv",
        figure=figure("coverage", "Validation"),
    log:
        f"{LOGS}/report_coverage.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("report_coverage"),
    script:
        "../scripts/report_coverage.py"


rule study_fibre_bias:
    output:
        f"{OUT}/tables/fibre_bias.csv",
    log:
        f"{LOGS}/study_fibre_bias.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TRIAL_MEMORY,
        runtime=sized(15 + COVERAGE["fibre_surveys"], 0),
    params:
        settings={"surveys": COVERAGE["fibre_surveys"], "trial": TRIAL},
        jax=plan.jax("cpu"),
        code=code("study_fibre_bias"),
    script:
        "../scripts/study_fibre_bias.py"


rule study_mimics:
    output:
        f"{OUT}/tables/mimics.csv",
    log:
        f"{LOGS}/study_mimics.log",
    conda:
        ENVIRONMENT
    threads: MOST_THREADS
    resources:
        mem_mb=sized(3000 + 35 * (plan.config["mimics"]["box_size"] / 100) ** 3, 0),
        runtime=sized(60 + 20 * plan.config["mimics"]["mocks"], 0),
    params:
        settings=plan.config["mimics"]
        | {"table": TRIAL_TABLE, "cosmology": plan.config["cosmology"], "seed": plan.seed},
        jax=plan.jax("cpu"),
        code=code("study_mimics"),
    script:
        "../scripts/study_mimics.py"
