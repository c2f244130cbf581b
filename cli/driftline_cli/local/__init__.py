"""Running Kafka and the workers as children of one command."""
