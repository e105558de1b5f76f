# Each sample's galaxies, counts, and data vector with its covariance.


def files_for_where(key):
    """A sample's `where` takes its columns from the survey's own files."""
    return lambda wildcards: plan.inputs.survey[key] if plan.samples[wildcards.sample]["where"] else []


rule select_sample:
    input:
        survey=rules.read_survey.output,
        galaxies=files_for_where("galaxies"),
        fastspecfit=files_for_where("fastspecfit"),
    output:
        f"{SAMPLE}/sample.h5",
    log:
        f"{LOGS}/select_sample/{{sample}}.log",
    priority: 10
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(800, 2, "survey"),
        runtime=sized(10, 0.005),
    params:
        settings=lambda wildcards: plan.selection_settings(wildcards.sample),
        code=code("select_sample"),
    script:
        "../scripts/select_sample.py"


rule measure_statistic:
    input:
        survey=rules.read_survey.output[0],
        sample=rules.select_sample.output[0],
        upweights=lambda wildcards: (
            rules.measure_upweights.output
            if PARENT_FILES and plan.own_statistics[wildcards.sample][wildcards.statistic].takes_upweights
            else []
        ),
    output:
        f"{SAMPLE}/{{statistic}}.h5",
    log:
        f"{LOGS}/measure_statistic/{{sample}}_{{statistic}}.log",
    priority: 7
    conda:
        ENVIRONMENT
    threads: sample_threads()
    resources:
        mem_mb=sized(600, 4),
        runtime=sized(120 if plan.config["wp"]["engine"] == "pycorr" else 15, 0.1),
    params:
        settings=lambda wildcards: {
            "options": plan.estimator_options(*wildcards),
            "may_fail": plan.unmeasurable(*wildcards),
            "seed": plan.seed,
        },
        code=lambda wildcards: code("measure_statistic", wildcards.statistic),
    script:
        "../scripts/measure_statistic.py"


rule assemble_covariance:
    input:
        sample=rules.select_sample.output[0],
        counts=lambda wildcards: [
            f"{OUT}/{wildcards.sample}/{name}.h5" for name in plan.statistic_names(wildcards.sample)
        ],
    output:
        measurement=f"{SAMPLE}/measurement.h5",
        observed=f"{SAMPLE}/data_vector.h5",
    log:
        f"{LOGS}/assemble_covariance/{{sample}}.log",
    wildcard_constraints:
        sample=one_of(plan.measured),
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: {
            name: plan.estimator_options(wildcards.sample, name)
            for name in plan.statistic_names(wildcards.sample)
        },
        code=code("assemble_covariance"),
    script:
        "../scripts/assemble_covariance.py"


rule read_data_vector:
    input:
        lambda wildcards: plan.data_files(wildcards.sample),
    output:
        f"{SAMPLE}/data_vector.h5",
    log:
        f"{LOGS}/read_data_vector/{{sample}}.log",
    wildcard_constraints:
        sample=one_of(plan.samples.keys() - {*plan.measured, *plan.boxes}),
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.data_settings(wildcards.sample),
        files=lambda wildcards: plan.inputs.fingerprints(plan.data_files(wildcards.sample)),
        code=code("read_data_vector"),
    script:
        "../scripts/read_data_vector.py"


rule measure_box:
    input:
        lambda wildcards: plan.data_files(wildcards.sample),
    output:
        measurement=f"{SAMPLE}/measurement.h5",
        observed=f"{SAMPLE}/data_vector.h5",
    log:
        f"{LOGS}/measure_box/{{sample}}.log",
    wildcard_constraints:
        sample=one_of(plan.boxes),
    conda:
        ENVIRONMENT
    threads: sample_threads()
    resources:
        mem_mb=sized(1000, 10),
        runtime=sized(15, 0.2),
    params:
        settings=lambda wildcards: plan.box_settings(wildcards.sample),
        files=lambda wildcards: plan.inputs.fingerprints(plan.data_files(wildcards.sample)),
        code=code("measure_box"),
    script:
        "../scripts/measure_box.py"
