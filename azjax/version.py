"""The version of azjax that is running."""

import importlib.metadata

VERSION = importlib.metadata.version("azjax")
# It goes into each new card, run and data set.
WRITTEN_BY = {"azjax_version": VERSION}
