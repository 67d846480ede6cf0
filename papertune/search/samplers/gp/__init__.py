"""`--sampler gp`: a Gaussian process that also learns from stopped, diverged and failed trials.

Optuna's own GPSampler passes over such trials, loads torch, and takes seconds for a suggestion.
This one plugs a model in numpy into Optuna. docs/results/search-quality.md measures both.
"""
