"""Lets `python -m driftline_cli` stand for `driftline`."""

from driftline_cli.main import main

main()
