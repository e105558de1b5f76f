# Names to ask for: a stage for all samples (`measure`), or for one (`measure-SAMPLE`).

STAGES = {
    "samples": {key: products("sample", [key]) for key in plan.measured},
    **{
        name: {key: products(name, [key]) for key in plan.measured if name in plan.statistic_names(key)}
        for name in STATISTICS
    },
    "measure": {key: products("data_vector", [key]) for key in plan.samples},
    "tabulate": {key: products("table", [key]) for key in plan.samples},
    "errors": {key: products("errors", [key]) for key in plan.measured},
    "fit": {key: plan.fit_files(key) for key in plan.samples},
    "mock": {key: expand(rules.populate_halos.output, sample=key) for key in plan.samples},
    "export": {key: expand(rules.export_sample.output, sample=key) for key in plan.samples},
}
TARGETS = {
    **{stage: list(by_sample.values()) for stage, by_sample in STAGES.items()},
    **{f"{stage}-{key}": files for stage in STAGES for key, files in STAGES[stage].items()},
    "download": plan.inputs.to_download(),
    "tables": rules.write_tables.output,
    "figures": [
        rules.draw_survey.output if plan.measured else [],
        rules.draw_fits.output,
        rules.draw_posteriors.output,
        rules.draw_importance.output,
    ],
    "forecast": rules.forecast_errors.output,
    "mimics": rules.study_mimics.output,
    "validation": rules.draw_validation.output,
    "coverage": rules.report_coverage.output,
    "fibre_bias": rules.study_fibre_bias.output,
    "tiled_bias": expand(rules.study_tiled_bias.output, tiling=TILINGS),
    "tiled_coverage": rules.report_tiled_coverage.output,
}

for target, files in TARGETS.items():

    rule:
        name:
            target
        input:
            files,
        localrule: True
