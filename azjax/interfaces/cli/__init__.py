"""The command line. A command imports JAX only once its input has been checked."""
