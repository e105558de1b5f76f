import shutil
import subprocess

import pytest

from cicflow.report import latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_any_character_of_a_name_compiles(tmp_path):
    names = [latex.text("".join(map(chr, range(start, start + 8)))) for start in range(32, 0x2300, 8)]
    (tmp_path / "names.tex").write_text(latex.document(["\n\n".join(names)]))
    run = subprocess.run(["pdflatex", "-halt-on-error", "names"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-600:]
    assert latex.text("é_1") == r"{{\'e}{\_}1}"
