"""Turns a stream's raw blocks into encoded batches: types, codes, and the join of late labels."""
