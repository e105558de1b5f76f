# Each sample's errors from mocks, and its fits. A likelihood's variants share a job, and so their compiled
# code. Likelihoods do not, since only the calibrated one must wait for the mocks.


rule estimate_errors:
    input:
        survey=rules.read_survey.output[0],
        measurement=f"{SAMPLE}/measurement.h5",
        halos=lambda wildcards: halo_product(wildcards.sample),
        table=rules.tabulate_halos.output[0],
        fibres=rules.read_fibres.output if PARENT_FILES else [],
        occupation=OCCUPATION_FILE,
    output:
        f"{SAMPLE}/errors.h5",
    log:
        f"{LOGS}/estimate_errors/{{sample}}.log",
    priority: 10
    conda:
        ENVIRONMENT
    threads: sample_threads()
    resources:
        mem_mb=sized(1500, 5.5),
        runtime=sized(20, 0.1),
    params:
        settings={
            "cosmology": plan.config["cosmology"],
            "occupation": plan.hod.occupation,
            "seed": plan.seed,
        },
        jax=plan.jax("cpu"),
        code=code("estimate_errors"),
    script:
        "../scripts/estimate_errors.py"


def mock_errors(wildcards):
    is_needed = wildcards.likelihood == "calibrated" and wildcards.sample in plan.calibrated
    return products("errors", [wildcards.sample]) if is_needed else []


rule fit_hod:
    input:
        table=rules.tabulate_halos.output[0],
        observed=f"{SAMPLE}/data_vector.h5",
        errors=mock_errors,
        occupation=OCCUPATION_FILE,
    output:
        plan.fit_files("{sample}", "{likelihood}"),
    log:
        f"{LOGS}/fit_hod/{{sample}}_{{likelihood}}.log",
    wildcard_constraints:
        likelihood=one_of(plan.likelihoods),
    priority: 5
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **GPU,
        mem_mb=sized(2000, 6),
        runtime=sized(60 if plan.config["model"]["predictor"] == "exact" else 1440, 0),
    params:
        settings=lambda wildcards: plan.fit_settings(wildcards.sample),
        jax=plan.jax(),
        code=code("fit_hod"),
    script:
        "../scripts/fit_hod.py"


rule forecast_errors:
    input:
        tables=products("table"),
        observed=products("data_vector"),
        errors=products("errors", plan.measured),
        occupation=OCCUPATION_FILE,
    output:
        table=table("forecast"),
        figure=figure("forecast"),
    log:
        f"{LOGS}/forecast_errors.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(2000, 6),
        runtime=sized(30, 0),
    params:
        settings={
            "samples": [plan.forecast_settings(key) for key in plan.samples],
            "focus": plan.samples[plan.focus]["name"],
            "labels": plan.hod.labels,
            "occupation": plan.hod.occupation,
        },
        jax=plan.jax("cpu"),
        code=code("forecast_errors"),
    script:
        "../scripts/forecast_errors.py"
