from cicflow.pipeline.job import log, running
from cicflow.report.coverage import ORIGIN, coverage_table, detections_table, draw_coverage
from cicflow.report.latex import coverage_latex
from cicflow.report.style import save
from cicflow.storage import write_text
from cicflow.validation.results import CoverageBatch

with running(snakemake, digest_inputs=False):
    study, files = (
        CoverageBatch.joined([CoverageBatch.load(path) for path in snakemake.input.batches]),
        snakemake.output,
    )
    coverage, detections = coverage_table(study), detections_table(study)
    write_text(files.table[0], coverage_latex(coverage))
    write_text(files.table[1], coverage.to_csv(index=False, float_format="%.4g"))
    write_text(files.detections, detections.to_csv(index=False, float_format="%.4g"))
    save(draw_coverage(study), files.figure, ORIGIN)
    log.info("\n%s\n%s", coverage.round(3).to_string(index=False), detections.to_string(index=False))
