"""Self-play, the replay, the losses and the learner: pure functions of explicit state."""
