"""Sets every table, figure and appendix of some runs in a two-column paper, with pdflatex.

python -m benchmarks.report_paper OUT [RUN ...]

Each RUN must have its report. By default they are copies of three studies' recorded runs. It fails
on an overfull box, a float that is too large, or a missing character. Look at OUT/paper.pdf.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from papertune import open_run

RECORDS = Path(__file__).parents[1] / "docs/results/records"
STUDIES = ("esn-search", "wnut-search", "meter-replay")
# The narrowest columns in common use, which are ACL's.
PREAMBLE = r"""\documentclass[11pt,twocolumn,a4paper]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}\setlength{\textheight}{24.7cm}
\setlength{\oddsidemargin}{0cm}\setlength{\topmargin}{-1.3cm}
\extrafloats{200}
\begin{document}"""


def complaints_about(runs, out):
    lines = [PREAMBLE]
    for run in map(Path.resolve, runs):
        files = [run / "appendix.tex", *sorted(run.glob("*/*.tex"), reverse=True)]
        lines += [rf"\graphicspath{{{{{run}/}}}}", *(rf"\input{{{path}}}" for path in files)]
        lines.append(r"\clearpage")
    (out / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    subprocess.run(command, cwd=out, capture_output=True, check=False)
    log = (out / "paper.log").read_text(errors="replace")
    return re.findall(r"^(?:!|Overfull|Missing character|.*Float too large).*", log, re.MULTILINE)


def main(out, *runs):
    out.mkdir(parents=True, exist_ok=True)
    if not runs:
        runs = [shutil.copytree(RECORDS / name, out / name, dirs_exist_ok=True) for name in STUDIES]
        for run in runs:
            open_run(run).write_report()
    complaints = complaints_about(runs, out)
    print("\n".join(complaints) or f"No overfull box in {out / 'paper.pdf'}")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
