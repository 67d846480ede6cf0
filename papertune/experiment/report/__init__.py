"""What an experiment has found, as tables, figures, an appendix and a page.

`cells` reads each run folder into a small `Result`, without secrets. `findings` puts those
together, once. Every other module words the findings.
"""

from papertune.experiment.report.results import Experiment, open_experiment

__all__ = ["Experiment", "open_experiment"]
