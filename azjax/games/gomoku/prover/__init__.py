"""An exact prover of forced wins. It runs on the host, on Python's integers, without JAX."""
