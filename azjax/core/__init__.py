"""What every game and algorithm builds on: the Game protocols, batching, compiling, devices."""
