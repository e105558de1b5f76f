# The paper's tables and Figures 1-9.

FITS = [path for key in plan.samples for path in plan.fit_files(key)]
RESULTS = FITS + products("data_vector") + products("measurement", plan.measured + plan.boxes)
RESULTS += products("errors", plan.calibrated)
TABLES = ["samples", "best_fits", "constraints", "derived"]
if any(sample["published"] for sample in plan.samples.values()):
    TABLES.append("published")
# The footprint is drawn for a sample that was measured here.
FOOTPRINT = [plan.focus] if plan.focus in plan.measured else plan.measured[:1]


rule write_tables:
    input:
        RESULTS,
    output:
        [file for name in TABLES for file in table(name)],
        document=f"{OUT}/tables/all_tables.tex",
        provenance=f"{OUT}/tables/provenance.json",
    log:
        f"{LOGS}/write_tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=plan.report_settings() | {"config": plan.config},
        code=code("write_tables"),
    script:
        "../scripts/write_tables.py"


rule draw_survey:
    input:
        survey=rules.read_survey.output[0],
        sample=products("sample", FOOTPRINT),
        cylinders=products("cic", FOOTPRINT),
    output:
        footprint=figure("fig01_footprint"),
        samples=figure("fig02_samples"),
    log:
        f"{LOGS}/draw_survey.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(800, 2),
        runtime=sized(10, 0.005),
    params:
        settings={
            "samples": [
                {key: plan.samples[name][key] for key in ("z_range", "mag_max")} for name in plan.measured
            ],
            "min_f_rand": plan.config["cic"]["min_f_rand"],
        },
        code=code("draw_survey"),
    script:
        "../scripts/draw_survey.py"


rule draw_fits:
    input:
        RESULTS,
        OCCUPATION_FILE,
        tables=products("table"),
    output:
        best_fits=figure("fig07_best_fits"),
        predictive=figure("predictive"),
    log:
        f"{LOGS}/draw_fits.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1500, 2),
        runtime=sized(15, 0),
    params:
        settings=plan.report_settings(),
        jax=plan.jax("cpu"),
        code=code("draw_fits"),
    script:
        "../scripts/draw_fits.py"


# Apart from draw_fits, so that the run's last jobs use two cores.
rule draw_posteriors:
    input:
        RESULTS,
        OCCUPATION_FILE,
    output:
        method=figure("fig04_method"),
        corner=figure("fig05_corner"),
        assembly_bias=figure("fig06_assembly_bias"),
        trends=figure("fig08_trends"),
        occupation=figure("occupation"),
        likelihoods=figure("likelihoods"),
        errors=figure("errors") if plan.calibrated else [],
        fibres=figure("fibres") if plan.calibrated and PARENT_FILES else [],
    log:
        f"{LOGS}/draw_posteriors.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1500, 2),
        runtime=sized(15, 0),
    params:
        settings=plan.report_settings(),
        jax=plan.jax("cpu"),
        code=code("draw_posteriors"),
    script:
        "../scripts/draw_posteriors.py"


rule study_importance:
    input:
        table=products("table", [plan.focus]),
        observed=products("data_vector", [plan.focus]),
        measurement=products("measurement", {plan.focus} & {*plan.measured, *plan.boxes}),
        occupation=OCCUPATION_FILE,
    output:
        f"{OUT}/{plan.focus}/importance.h5",
    log:
        f"{LOGS}/study_importance.log",
    priority: 6
    conda:
        ENVIRONMENT
    threads: sample_threads()
    resources:
        mem_mb=sized(2000, 6),
        runtime=sized(30, 0),
    params:
        settings={
            "points": plan.config["figures"]["importance_points"],
            "occupation": plan.hod.occupation,
            "seed": plan.seed,
        },
        jax=plan.jax("cpu"),
        code=code("study_importance"),
    script:
        "../scripts/study_importance.py"


rule draw_importance:
    input:
        rules.study_importance.output,
    output:
        importance=figure("fig03_importance"),
        beeswarm=figure("fig09_beeswarm"),
    log:
        f"{LOGS}/draw_importance.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings={"labels": plan.hod.labels, "seed": plan.seed},
        code=code("draw_importance"),
    script:
        "../scripts/draw_importance.py"


rule export_sample:
    input:
        data=lambda wildcards: products(
            "data_vector" if plan.samples[wildcards.sample]["data"] else "measurement", [wildcards.sample]
        )[0],
        fits=plan.fit_files("{sample}"),
    output:
        data=[f"{SAMPLE}/export/data{ending}.ecsv" for ending in ("", "_covariance")],
        chains=[
            f"{SAMPLE}/export/chain_{v}_{name}.ecsv" for v in plan.variant_names for name in plan.likelihoods
        ],
    log:
        f"{LOGS}/export_sample/{{sample}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1000, 10),
        runtime=sized(15, 0.05),
    params:
        code=code("export_sample"),
    script:
        "../scripts/export_sample.py"
