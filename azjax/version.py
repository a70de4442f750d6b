"""The version of azjax. It is written here, so that a checkout runs without being installed."""

VERSION = "0.3.0"
# It goes into each new card, run and data set.
WRITTEN_BY = {"azjax_version": VERSION}
