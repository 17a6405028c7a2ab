"""Results made by hand, with one promise for each name that the scenarios give."""

from datetime import UTC, datetime

from turnspec.harness.outcome import Failure
from turnspec.report.advice import Advice
from turnspec.report.results import Example, Feature, Results, Rule, Scenario, Step

ADVICE = {
    "Stops": Advice(finding="Stop is ignored", harm="It runs on.", mend="Abort it.", severity="major"),
    "Counts": Advice(finding="Counts are wrong", harm="Bills are off.", mend="Add up.", severity="minor"),
    "Keeps": Advice(finding="Turns are lost", harm="They are gone.", mend="Save first.", severity="critical"),
}


def scenario(name, rule, status="failed", *, message=None, cause=None, feature="trouble", **fields):
    failed = status in {"failed", "expected_failure", "error"}
    return Scenario(
        **{
            "id": name,
            "example": name,
            "name": name,
            "feature": feature,
            "rule": rule,
            "status": status,
            "tags": [],
            "location": f"{feature}.feature:1",
            "rerun": f"turnspec check {feature}.feature:1",
            "steps": [Step(keyword="Then", text="it holds", status=status if failed else "passed")],
            "failure": Failure(message=message or f"{name} went wrong.", cause=cause) if failed else None,
        }
        | fields
    )


def results_of(*scenarios, **fields):
    chapters = {}
    for each in scenarios:
        examples = chapters.setdefault(each.feature, {}).setdefault(each.rule, [])
        examples.append(Example(id=each.example, name=each.name))
    features = [
        Feature(
            id=name,
            name=name,
            file=f"{name}.feature",
            rules=[
                Rule(id=rule, name=rule, examples=examples, advice=ADVICE.get(rule, Advice()))
                for rule, examples in rules.items()
            ],
        )
        for name, rules in chapters.items()
    ]
    started = datetime(2026, 3, 2, tzinfo=UTC)
    return Results(
        started_at=started, seconds=1, backend="Theirs", features=features, scenarios=scenarios, **fields
    )
