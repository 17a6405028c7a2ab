"""An example's field.toml: what each of its findings was judged to be, and the words for the page.

A run and its verdicts must agree in both directions. Whatever failed has a verdict, and whatever has a
verdict failed, unless it depends on timing and is marked `sometimes`.
"""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from turnspec.report.results import Scenario

ROOT = Path(__file__).parents[2]
FILE_NAME = "field.toml"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Verdict(_Table):
    """One cause, however many scenarios show it."""

    kind: Literal["defect", "suggestion"] | None = None
    title: str = ""
    seen: str = ""  # what a user would see
    cause: str = ""  # where it comes from
    same_as: str = ""  # in place of those four: the example that tells of this cause, under the same key
    scenarios: list[str] = []  # that fail or break a law, named as in [expected_failures]
    in_edition_3: list[str] = []  # more of them, which count once the example is held to that edition
    explore: list[str] = []  # patterns for what `explore` may say of it, as "oracle: complaint"
    sometimes: bool = False
    patch: str = ""  # a file beside the example, which follows the report's advice
    mend: str = ""  # what the patch does

    def covers(self, name):
        """An outline's name covers its rows."""
        return any(is_named(name, listed) for listed in self.scenarios)


class Example(_Table):
    folder: Path
    name: str
    about: str
    versions: str
    light: bool = False  # whether CI runs it
    jobs: int = 1
    findings: dict[str, Verdict] = {}

    @property
    def key(self):
        return self.folder.name

    def verdicts_on(self, name):
        return [verdict for verdict in self.findings.values() if verdict.covers(name)]

    def is_mended(self, name):
        """Whether the scenario fails as the example stands, and should pass with its patches."""
        verdicts = self.verdicts_on(name)
        return bool(verdicts) and all(each.patch for each in verdicts)


@dataclass(frozen=True)
class Sighting:
    """A scenario that failed or gave a suggestion, or a law that was broken in one."""

    failed: Scenario
    place: str  # the name of the scenario in which it was seen

    @property
    def kind(self):
        return "suggestion" if self.failed.status == "suggestion" else "defect"


def examples(folder=ROOT / "examples"):
    found = {}
    for file in sorted(folder.glob(f"*/{FILE_NAME}")):
        try:
            found[file.parent.name] = Example(folder=file.parent, **tomllib.loads(file.read_text()))
        except (ValidationError, tomllib.TOMLDecodeError) as error:
            raise SystemExit(f"{file}: {error}") from None
    for example in found.values():
        for key, verdict in example.findings.items():
            other = found.get(verdict.same_as)
            told = (other and other.findings.get(key)) if verdict.same_as else verdict
            if not (told and told.kind and told.title and told.seen and told.cause):
                raise SystemExit(f"{example.key}: {key} needs a kind, title, seen and cause, or a same_as.")
            if not (verdict.scenarios or verdict.in_edition_3):
                raise SystemExit(f"{example.key}: {key} needs scenarios.")
            verdict.kind = told.kind
    for example in found.values():
        edition = tomllib.loads((example.folder / "turnspec.toml").read_text()).get("edition", 3)
        for verdict in example.findings.values() if edition >= 3 else ():
            verdict.scenarios += verdict.in_edition_3
        example.findings = {key: each for key, each in example.findings.items() if each.scenarios}
    return found


def name_of(scenario):
    outline = scenario.name.rsplit(" -- @", 1)[0]
    return f"{outline} ({', '.join(scenario.row.values())})" if scenario.row else scenario.name


def is_named(name, listed):
    return name == listed or name.startswith(f"{listed} (")


def sightings_in(results):
    return [
        Sighting(scenario, place)
        for scenario in results.scenarios
        if scenario.status in {"failed", "suggestion"}
        for place in (scenario.places if scenario.failure.seen_in else [name_of(scenario)])
    ]


def disagreements(example, results):
    sightings = sightings_in(results)
    for each in sightings:
        if not example.verdicts_on(each.place):
            yield f'No verdict on "{each.place}": {each.failed.rule}. {each.failed.failure.message:.200}'
        elif each.kind not in {verdict.kind for verdict in example.verdicts_on(each.place)}:
            yield f'The run calls "{each.place}" a {each.kind}, and its verdict does not.'
    for key, verdict in example.findings.items():
        seen = map(name_of, results.scenarios) if verdict.sometimes else (each.place for each in sightings)
        names = list(seen)
        for listed in verdict.scenarios:
            if not any(is_named(name, listed) for name in names):
                yield f'The finding {key} was not seen in "{listed}".'


def unjudged(example, faults):
    """Of the faults that `explore` found. It stops by the clock, so no fault is sure to be among them."""
    patterns = [pattern for verdict in example.findings.values() for pattern in verdict.explore]
    for fault in faults:
        said = f"{fault.oracle}: {fault.complaint}"
        if not any(re.search(pattern, said) for pattern in patterns):
            yield f"No verdict on what explore found: {said}"
