"""How to reach Kafka, and what the topics are called."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KafkaSettings:
    broker: str = "127.0.0.1:9092"
    """Bootstrap servers, separated by commas."""
    prefix: str = "driftline"
    """Starts the name of every topic, group and transactional id."""
