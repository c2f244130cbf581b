"""Driftline classifies streams of records, notices when they change, and adapts."""
