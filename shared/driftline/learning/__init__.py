"""The Choquet ensemble, its members, and the learner that keeps them current."""
