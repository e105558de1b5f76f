# Synthetic halos and galaxies, written as the real files are.

SYNTHETIC = plan.config["synthetic"]

if SYNTHETIC["halos"]:

    rule make_halos:
        output:
            plan.inputs.snapshots["hosts"]["path"],
        log:
            f"{LOGS}/make_halos.log",
        conda:
            ENVIRONMENT
        threads: MOST_THREADS
        resources:
            mem_mb=sized(800 + 35 * (SYNTHETIC["halos"]["box_size"] / 100) ** 3, 0),
            runtime=sized(30, 0),
        params:
            settings=SYNTHETIC["halos"] | {"min_mass": plan.config["halos"]["min_mass"], "seed": plan.seed},
            code=code("make_halos"),
        script:
            "../scripts/make_halos.py"


if SYNTHETIC["survey"]:

    rule make_survey:
        input:
            f"{OUT}/inputs/{plan.inputs.nearest_snapshot(0.2)}.h5",
        output:
            plan.inputs.survey["galaxies"],
            plan.inputs.survey["randoms"],
        log:
            f"{LOGS}/make_survey.log",
        priority: 10
        conda:
            ENVIRONMENT
        resources:
            mem_mb=sized(1000, 6),
            runtime=sized(15, 0.02),
        params:
            settings=SYNTHETIC["survey"] | {"cosmology": plan.config["cosmology"], "seed": plan.seed},
            jax=plan.jax("cpu"),
            code=code("make_survey"),
        script:
            "../scripts/make_survey.py"
