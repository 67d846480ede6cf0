"""`--recipe best`: a two-way reservoir, with a kernel readout for each noun and verb."""
