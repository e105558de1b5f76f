# Figures 10 and 11: the tabulated predictors against halotools mocks, in part of the halo box.

VALIDATION = plan.config["validation"] | {
    "fiducial": plan.hod.published(plan.samples[plan.focus]),
    "bins": plan.statistics.settings,
    "cosmology": plan.config["cosmology"],
    "seed": plan.seed,
}


HALOTOOLS_RULES = {"compare_moments", "compare_chains"}


# In the main process, since compute nodes may have no network. A conda environment includes the extra.
onstart:
    needs_halotools = any(job.rule.name in HALOTOOLS_RULES for job in workflow.dag.needrun_jobs())
    if needs_halotools and not workflow.deployment_settings.deployment_method:
        plainly(require_extra, "halotools")


rule compare_moments:
    input:
        halos=halo_product(plan.focus),
    output:
        f"{OUT}/validation/moments.h5",
    log:
        f"{LOGS}/compare_moments.log",
    conda:
        ENVIRONMENT
    resources:
        **GPU,
        mem_mb=sized(3000, 3),
        runtime=sized(120, 0),
    params:
        settings={key: value for key, value in VALIDATION.items() if key != "trial_points"},
        jax=plan.jax(),
        code=code("compare_moments"),
    script:
        "../scripts/compare_moments.py"


rule compare_chains:
    input:
        halos=halo_product(plan.focus),
        observed=products("data_vector", [plan.focus]),
    output:
        f"{OUT}/validation/chains.h5",
    log:
        f"{LOGS}/compare_chains.log",
    conda:
        ENVIRONMENT
    resources:
        **GPU,
        mem_mb=sized(3000, 3),
        runtime=sized(30 + VALIDATION["trial_points"] * (VALIDATION["box_size"] / 1000) ** 3, 0),
    params:
        settings={key: value for key, value in VALIDATION.items() if key not in ("mocks", "tabulations")},
        jax=plan.jax(),
        code=code("compare_chains"),
    script:
        "../scripts/compare_chains.py"


rule draw_validation:
    input:
        moments=rules.compare_moments.output[0],
        chains=rules.compare_chains.output[0],
    output:
        accuracy=figure("fig10_accuracy", "Validation"),
        chains=figure("fig11_mock_chain", "Validation"),
    log:
        f"{LOGS}/draw_validation.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("draw_validation"),
    script:
        "../scripts/draw_validation.py"
