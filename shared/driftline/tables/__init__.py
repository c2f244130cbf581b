"""Labelled rows in the user's units, as the rule miner, the reducer and the class profiles take them."""
