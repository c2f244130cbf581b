"""Throughput, latency and time to resume on Kafka, beside a River forest and the transport alone."""
