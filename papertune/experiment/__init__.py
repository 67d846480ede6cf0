"""Many runs as one paper: every method on every data set, with ablations and sensitivity.

`file/` reads the experiment file into a `design` and a job for each of its cells. `agenda` runs
them all on one Ray. `report/` reads the design and the cells' run folders, and nothing else.
"""
