"""The drift and learner stages of one stream, and what passes between them."""
