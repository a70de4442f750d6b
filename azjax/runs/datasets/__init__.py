"""Games on disk: writing a data set by self-play, and reading one, or records, as batches."""
