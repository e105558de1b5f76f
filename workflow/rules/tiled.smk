# Whether thinned counts are sound under DESI's own tiles and positioners.

TILED = plan.config["tiled"]
TILINGS = list(TILED["bias_radius"])
# The bias is found for the run's own statistics, and for any parameters of its satellites.
BIAS_SETTINGS = {
    "universes": TILED["bias_universes"],
    "table": TRIAL_TABLE | plan.statistics.settings | {"range": plan.hod.extra_ranges()},
}


def tiled_memory(radius):
    return sized(2500 + 30 * (TILED["box_size"] / 100) ** 3 + 2 * radius**2, 0)


def instrument_files(wildcards):
    hint = "docs/validation.md says what it holds."
    return [
        plainly(plan.inputs.require, TILED[key], f"tiled.{key}", hint) for key in ("tiles", "positioners")
    ]


def tiled_settings(tiling, radius):
    survey = {key: TILED[key] for key in ("tiles", "positioners")}
    survey |= {"tiling": tiling, "radius": radius, "cosmology": plan.config["cosmology"], "seed": plan.seed}
    return {"box_size": TILED["box_size"], "survey": survey, "table": TRIAL_TABLE}


rule study_tiled_bias:
    input:
        instrument_files,
    output:
        table=f"{OUT}/tables/tiled_bias_{{tiling}}.csv",
        figure=multiext(f"{OUT}/figures/fibres_{{tiling}}", ".pdf", ".png"),
    log:
        f"{LOGS}/study_tiled_bias/{{tiling}}.log",
    wildcard_constraints:
        tiling=one_of(TILINGS),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=tiled_memory(max(TILED["bias_radius"].values())),
        runtime=sized(20 + 30 * TILED["bias_universes"], 0),
    params:
        settings=lambda wildcards: tiled_settings(wildcards.tiling, TILED["bias_radius"][wildcards.tiling])
        | BIAS_SETTINGS,
        jax=plan.jax("cpu"),
        code=code("study_tiled_bias"),
    script:
        "../scripts/study_tiled_bias.py"


rule cover_tiled_batch:
    input:
        instrument_files,
    output:
        f"{OUT}/coverage/tiled_batch_{{batch}}.h5",
    log:
        f"{LOGS}/cover_tiled_batch/{{batch}}.log",
    wildcard_constraints:
        batch=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=tiled_memory(TILED["coverage_radius"]),
        runtime=sized(20 + 15 * TILED["mocks_per_batch"], 0),
    params:
        settings=tiled_settings("dr1", TILED["coverage_radius"]) | {"mocks": TILED["mocks_per_batch"]},
        jax=plan.jax("cpu"),
        code=code("cover_tiled_batch"),
    script:
        "../scripts/cover_tiled_batch.py"


use rule report_coverage as report_tiled_coverage with:
    input:
        batches=[f"{OUT}/coverage/tiled_batch_{batch}.h5" for batch in range(TILED["batches"])],
    output:
        table=table("tiled_coverage"),
        detections=f"{OUT}/tables/tiled_detections.csv",
        figure=figure("tiled_coverage", "Validation"),
    log:
        f"{LOGS}/report_tiled_coverage.log",
