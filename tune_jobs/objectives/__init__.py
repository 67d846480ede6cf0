"""The built-in studies: a package for each, and what they share.

`study.py` gives the shape that each has, and `registry.py` lists them.
"""
