"""Everything about Kafka short of processing records: reaching it, its topics, and running one locally."""
