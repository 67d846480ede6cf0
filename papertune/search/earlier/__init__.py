"""`--start-from`: the configurations that did best in earlier searches, by any tuner.

A module for each kind of source reads it into rankings. `fitting` moves a configuration into this
job's space, and `choosing` takes the leaders. Scores serve only to rank. No source is written to,
and none is unpickled.
"""
