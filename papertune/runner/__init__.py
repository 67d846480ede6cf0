"""One command's work: running trials, and taking each result to the run folder."""
