"""The five papers' experiments, repeated on the data that can be had."""
