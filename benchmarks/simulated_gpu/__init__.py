"""`--gpus-per-trial auto` against every fixed share, on simulated cards. No GPU is involved."""
