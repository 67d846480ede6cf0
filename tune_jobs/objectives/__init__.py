"""The built-in studies: a package for each, and what they share.

A study reads in this order: `data` loads what the flags name, `paper` and `best` each train and
score one trial, and `predict` saves a winner and applies it. `registry.py` lists the studies.
"""
