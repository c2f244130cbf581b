"""Prints what a stream's model has learned."""

from rich.console import RenderableType
from rich.text import Text

from driftline.learning.status import Explanation
from driftline.stages.predictions import label_names
from driftline_cli.figures import percent
from driftline_cli.terminal import console, printable, table


def print_explanation(stream: str, records: int, explanation: Explanation) -> None:
    rules, reduct = explanation.rules, explanation.reduct
    sections: dict[str, RenderableType] = {
        "Rules": "\n".join(printable(rule) for rule in rules) or "None at the moment.",
        "Class profiles": _profiles(explanation) if explanation.profiles else "None at the moment.",
        "Reduct: the features that the classes depend on": printable(", ".join(reduct))
        or "None at the moment.",
        "Member weights": _weights(explanation.importances),
    }
    out = console()
    out.print(printable(f"{stream}, after {records:,} records"), soft_wrap=True)
    for heading, body in sections.items():
        out.print(Text(f"\n{heading}", style="bold underline"))
        out.print(body, soft_wrap=isinstance(body, str))


def _profiles(explanation: Explanation) -> RenderableType:
    rows = []
    names = label_names([profile["class"] for profile in explanation.profiles])
    for name, profile in zip(names, explanation.profiles, strict=True):
        values = [
            [each["text"], percent(each["coverage"], 0), percent(each["specificity"], 0)]
            for each in profile["values"]
        ]
        if profile["omitted"]:
            values.append([f"... and {profile['omitted']:,} more", "", ""])
        for place, value in enumerate(values or [["none", "", ""]]):
            rows.append(["" if place else name, *value])
    return table(["Class", "Primary value", ">Coverage", ">Specificity"], rows)


def _weights(importances: dict[str, float]) -> RenderableType:
    ranked = sorted(importances.items(), key=lambda item: -item[1])
    return table(["Member", ">Importance"], [[name, percent(weight)] for name, weight in ranked])
