"""An exact prover of forced wins, for one position at a time on the host. It needs no JAX."""
