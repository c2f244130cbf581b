"""The HTML report of a replay: one page, with no scripts and nothing to fetch."""
