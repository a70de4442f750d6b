"""Self-play, replay, the learner and the run driver."""
