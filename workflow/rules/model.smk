# Each sample's table of halos, and a mock catalogue from its fit.


rule tabulate_halos:
    input:
        halos=lambda wildcards: halo_product(wildcards.sample),
        observed=lambda wildcards: products(
            "data_vector", [wildcards.sample] * plan.is_matched(wildcards.sample)
        ),
        occupation=OCCUPATION_FILE,
    output:
        f"{SAMPLE}/table.h5",
    log:
        f"{LOGS}/tabulate_halos/{{sample}}.log",
    priority: 8
    conda:
        ENVIRONMENT
    threads: sample_threads()
    resources:
        **GPU,
        mem_mb=sized(2800, 3.5),
        runtime=sized(60 if plan.hod.extras else 15, 0.2 if plan.hod.extras else 0.03),
    params:
        settings=lambda wildcards: plan.table_settings(wildcards.sample),
        files=plan.inputs.fingerprints(OCCUPATION_FILE),
        jax=plan.jax(),
        code=code("tabulate_halos"),
    script:
        "../scripts/tabulate_halos.py"


rule populate_halos:
    input:
        halos=lambda wildcards: halo_product(wildcards.sample),
        table=rules.tabulate_halos.output[0],
        fit=plan.fit_files("{sample}")[0],
        occupation=OCCUPATION_FILE,
    output:
        f"{SAMPLE}/mock.fits",
    log:
        f"{LOGS}/populate_halos/{{sample}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=sized(1500, 4),
        runtime=sized(15, 0.01),
    params:
        settings={"occupation": plan.hod.occupation, "cosmology": plan.config["cosmology"], "seed": plan.seed},
        jax=plan.jax("cpu"),
        code=code("populate_halos"),
    script:
        "../scripts/populate_halos.py"
