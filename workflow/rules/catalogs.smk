# Catalogues: fetched if need be, then read once into checked HDF5 files.

SURVEY_FILES = [path for key in ("galaxies", "randoms", "fastspecfit") for path in plan.inputs.survey[key]]
PARENT_FILES = plan.inputs.survey["parent"] + plan.inputs.survey["parent_randoms"]

for path in plan.inputs.to_download():

    rule:
        name:
            f"download-{Path(path).name}"
        output:
            path,
        log:
            f"{LOGS}/download/{Path(path).name}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            settings={"url": plan.inputs.url(path)},
        script:
            "../scripts/download.py"


if plan.inputs.mask:

    rule make_randoms:
        input:
            plan.inputs.mask["path"],
        output:
            plan.inputs.mask_randoms,
        log:
            f"{LOGS}/make_randoms.log",
        priority: 10
        conda:
            ENVIRONMENT
        resources:
            # For the whole sky, at 50 bytes a random.
            mem_mb=sized(500 + min(2 * (plan.inputs.survey["random_density"] or 0), 10000), 0),
            runtime=sized(15, 0),
        params:
            settings=plan.inputs.mask
            | {"random_density": plan.inputs.survey["random_density"], "seed": plan.seed},
            files=plan.inputs.fingerprints([plan.inputs.mask["path"]]),
            code=code("make_randoms"),
        script:
            "../scripts/make_randoms.py"


rule read_survey:
    input:
        catalogues=plan.inputs.survey["galaxies"] + plan.inputs.survey["randoms"],
        fastspecfit=plan.inputs.survey["fastspecfit"],
    output:
        f"{OUT}/inputs/survey.h5",
    log:
        f"{LOGS}/read_survey.log",
    priority: 10
    conda:
        ENVIRONMENT
    resources:
        # fastspecfit's files are mapped, and only three of their columns are read.
        mem_mb=sized(1000, 1, "catalogues"),
        runtime=sized(15, 0.005),
    params:
        settings=plan.survey_settings(),
        files=plan.inputs.fingerprints(SURVEY_FILES),
        code=code("read_survey"),
    script:
        "../scripts/read_survey.py"


rule read_halos:
    input:
        lambda wildcards: plainly(plan.inputs.halo_files, wildcards.snapshot),
    output:
        f"{OUT}/inputs/{{snapshot}}.h5",
    log:
        f"{LOGS}/read_halos/{{snapshot}}.log",
    priority: 10
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1500, 0.1),
        runtime=sized(15, 0.003),
    params:
        settings=lambda wildcards: plan.halo_settings(wildcards.snapshot),
        files=lambda wildcards: plan.inputs.fingerprints(plan.inputs.snapshots[wildcards.snapshot]["path"]),
        code=code("read_halos"),
    script:
        "../scripts/read_halos.py"


rule measure_upweights:
    input:
        PARENT_FILES,
    output:
        f"{OUT}/inputs/upweights.h5",
    log:
        f"{LOGS}/measure_upweights.log",
    conda:
        ENVIRONMENT
    threads: MOST_THREADS
    resources:
        mem_mb=sized(1500, 0.5),
        runtime=sized(30, 0.01),
    params:
        settings={key: plan.inputs.survey[key] for key in ("parent", "parent_randoms", "columns")}
        | {"seed": plan.seed},
        files=plan.inputs.fingerprints(PARENT_FILES),
        code=code("measure_upweights"),
    script:
        "../scripts/measure_upweights.py"


rule read_fibres:
    input:
        PARENT_FILES,
    output:
        f"{OUT}/inputs/fibres.h5",
    log:
        f"{LOGS}/read_fibres.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1500, 0.5),
        runtime=sized(15, 0.005),
    params:
        settings={key: plan.inputs.survey[key] for key in ("parent", "parent_randoms", "columns")},
        files=plan.inputs.fingerprints(PARENT_FILES),
        code=code("read_fibres"),
    script:
        "../scripts/read_fibres.py"
