"""The ingest stage: Kafka messages in, blocks and rejections out."""
