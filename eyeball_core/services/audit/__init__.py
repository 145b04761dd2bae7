"""Reading the log back: the feed, verification, exports, rebuilding and erasure."""
