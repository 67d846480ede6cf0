"""Several trials on one GPU: how many, and what becomes of one that finds too little memory.

`cards` knows who is on which card. Under `--gpus-per-trial auto`, `timing` cuts the trials' time
into stretches, `pace` infers from them what company costs, `memory` says how many would fit, and
`packer` chooses. A session talks only to `usher`, which gives each trial its share.
"""
