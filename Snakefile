# cicflow: from survey and halo catalogues to HOD posteriors, tables and figures.


# The demo's config would otherwise be merged into the user's.
if not workflow.overwrite_configfiles:

    configfile: f"{workflow.basedir}/config/config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/synthetic.smk"
include: "workflow/rules/catalogs.smk"
include: "workflow/rules/measurement.smk"
include: "workflow/rules/model.smk"
include: "workflow/rules/inference.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/validation.smk"
include: "workflow/rules/coverage.smk"
include: "workflow/rules/tiled.smk"
include: "workflow/rules/recipes.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        rules.tables.input,
        rules.figures.input,
    localrule: True
