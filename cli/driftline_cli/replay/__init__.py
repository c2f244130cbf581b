"""Replaying a source, in this process or through Kafka, and summing up what happened."""
