"""JUnit XML, one file a feature. Only a scenario that passed is left without a verdict element."""

from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from turnspec.report._details import as_text, finding_in_full
from turnspec.report._findings import Finding
from turnspec.report._verdict import SCENARIO_WORDS, Verdict
from turnspec.report.results import Comparison, Results, Scenario
from turnspec.report.text import printable


def junit_files(results: Results) -> dict[str, str]:
    verdict = Verdict(results)
    findings = {
        each: found for found in results.findings + results.suggestions for each in found.scenario_ids
    }
    suites = {}
    for feature in results.features:
        suite = Element("testsuite", name=feature.name, timestamp=results.started_at.isoformat())
        for promise in verdict.promises_of(feature):
            suite.extend(_case(each, findings.get(each.id), results.baseline) for each in promise.scenarios)
        stem = Path(feature.file).stem
        suites[f"{stem}-{feature.id}" if stem in suites else stem] = suite
    # Without this, a run that never started would show in CI as a list of harmless skips.
    if why := results.why_inconclusive:
        run = suites["turnspec.run"] = Element("testsuite", name="turnspec")
        case = SubElement(run, "testcase", classname="turnspec", name="The run finished", time="0")
        SubElement(case, "error", type="error", message=why)
    return {f"TESTS-{name}.xml": _document(suite) for name, suite in suites.items()}


def _case(scenario: Scenario, finding: Finding | None, baseline: Comparison | None) -> Element:
    group = f"{scenario.feature}.{scenario.rule}" if scenario.rule else scenario.feature
    case = Element("testcase", classname=group, name=scenario.name, time=str(scenario.seconds))
    if finding:
        # What the baseline had does not fail the run, so it must not fail a job that reads this file.
        old = baseline is not None and scenario.id in baseline.still_broken
        age = "" if baseline is None else ", in the baseline" if old else ", new"
        tag, message = "skipped" if old else "failure", f"{finding.title} ({finding.severity}{age})"
        if scenario.status == "suggestion":
            tag, message = "skipped", f"Suggestion: {finding.title}"
        element = SubElement(case, tag, type=scenario.status, message=message)
        element.text = as_text(finding_in_full(finding, [scenario]))
    elif scenario.status != "passed":
        failure = scenario.failure
        why = scenario.reason or (failure.message if failure else None)
        message = ": ".join(filter(None, [SCENARIO_WORDS[scenario.status], why]))
        tag = "error" if scenario.status == "error" else "skipped"  # one that failed has a finding
        element = SubElement(case, tag, type=scenario.status, message=message)
        if failure:
            element.text = "\n".join([failure.message, f"Rerun: {scenario.rerun}", failure.traceback or ""])
    notes = [f"Not checked: {step.text} ({step.note})" for step in scenario.unchecked_steps]
    notes += ["Mended since the baseline."] if baseline and scenario.id in baseline.mended else []
    if notes:
        SubElement(case, "system-out").text = "\n".join(notes)
    return case


def _document(suite: Element) -> str:
    suite.set("tests", str(len(suite)))
    suite.set("time", f"{sum(float(case.attrib['time']) for case in suite):.3f}")
    for attribute, element in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(attribute, str(len(suite.findall(f"testcase/{element}"))))
    indent(suite)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(tostring(suite, encoding="unicode"))}\n'
