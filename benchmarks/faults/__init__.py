"""Injects faults into a live deployment, and checks that its output is as if there had been none."""
