"""What workers tell Prometheus: the catalogue of metrics, their current values, and the HTTP server."""
