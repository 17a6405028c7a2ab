"""JUnit XML, one file a feature. Only a scenario that passed is left without a verdict element."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from turnspec.report._results import Results, Scenario
from turnspec.report._text import printable
from turnspec.report._verdict import SCENARIO_WORDS, Verdict

_ELEMENTS = {"failed": "failure", "error": "error"}


def junit_files(results: Results) -> dict[str, str]:
    verdict = Verdict(results)
    suites = {}
    for feature in results.features:
        suite = Element("testsuite", name=feature.name, timestamp=results.started_at.isoformat())
        suite.extend(_case(each) for promise in verdict.promises_of(feature) for each in promise.scenarios)
        stem = Path(feature.file).stem
        suites[f"{stem}-{feature.id}" if stem in suites else stem] = suite
    # Without this, a run that never started would show in CI as a list of harmless skips.
    if results.problem or results.interrupted:
        run = suites["turnspec.run"] = Element("testsuite", name="turnspec")
        case = SubElement(run, "testcase", classname="turnspec", name="The run finished", time="0")
        SubElement(case, "error", type="error", message=results.problem or "The run was interrupted.")
    return {f"TESTS-{name}.xml": _document(suite) for name, suite in suites.items()}


def _case(scenario: Scenario) -> Element:
    group = f"{scenario.feature}.{scenario.rule}" if scenario.rule else scenario.feature
    case = Element("testcase", classname=group, name=scenario.name, time=str(scenario.seconds))
    failure = scenario.failure
    if scenario.status != "passed":
        why = scenario.reason or (failure.message if failure else None)
        message = ": ".join(filter(None, [SCENARIO_WORDS[scenario.status], why]))
        element = SubElement(
            case, _ELEMENTS.get(scenario.status, "skipped"), type=scenario.status, message=message
        )
        if failure:
            parts = {"Expected": failure.expected, "Seen": failure.seen, "Rerun": scenario.rerun}
            lines = [f"{label}: {text}" for label, text in parts.items() if text is not None]
            element.text = "\n".join([failure.message, *lines, failure.traceback or ""])
    if unchecked := scenario.unchecked_steps:
        lines = [f"Not checked: {step.text} ({step.note})" for step in unchecked]
        SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _document(suite: Element) -> str:
    suite.set("tests", str(len(suite)))
    suite.set("time", f"{sum(float(case.attrib['time']) for case in suite):.3f}")
    for attribute, element in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{element}"))))
    indent(suite)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(tostring(suite, encoding="unicode"))}\n'
