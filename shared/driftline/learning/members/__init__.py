"""The ensemble's members. Each has a state, `create`, and the subkernels `predict` and `learn`.

`predict` writes class probabilities into an array padded to whole lanes, with zeros in the padding.
`learn` follows `predict` on the same point and may use what it left behind.
"""
