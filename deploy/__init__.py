"""Deployment files. The only Python here generates the dashboards and alerts, and is not installed."""
