"""Self-play, the replay, the learner and the algorithms: no disk, no clock and no signals."""
