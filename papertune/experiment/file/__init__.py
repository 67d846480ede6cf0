"""Reading an experiment file. Every mistake is found here, before anything runs.

`table` reads TOML, and knows where each key stands. `flags` and `datasets` read what all methods
share. `programs` and `python_jobs` make a method's job for one data set, and `variants` makes an
ablation's from that. `paper` goes through the whole file, in the folder that `start` finds.
"""
