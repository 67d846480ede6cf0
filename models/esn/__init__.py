"""An echo state network with a ridge readout, cross-validated quickly."""
