"""`driftline status`."""

import dataclasses
import json

from driftline_cli.options import AsJson, Broker, Config, Overrides, settings_from


def status(
    as_json: AsJson = False, broker: Broker = None, config: Config = None, overrides: Overrides = None
) -> None:
    """Show the services' health and lag, and each stream's accuracy and last event."""
    from driftline_cli.watching.overview import read_overview
    from driftline_cli.watching.tables import print_overview

    overview = read_overview(settings_from(config, overrides, {"kafka.broker": broker}).kafka)
    if as_json:
        print(json.dumps(dataclasses.asdict(overview)))
    else:
        print_overview(overview)
