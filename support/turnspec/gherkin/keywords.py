"""Gherkin as people type and paste it.

behave takes any line that it does not recognise under a heading for description, so a step with a colon
after its keyword, or a lower-case `scenario:`, silently checks nothing. Here each line that was plainly
meant as a heading or a step is either rewritten as one or named as a mistake. Lines keep their numbers.
"""

import re
from collections.abc import Callable
from difflib import get_close_matches
from itertools import groupby

_BULLET = r"(?:[-*+•◦▪·>\u2013\u2014]\s*|\(?\d+[.)]\s*)*"
_STEP = re.compile(
    rf"(?P<bullet>{_BULLET})(?P<keyword>given|when|then|and|but)\**"
    r"(?:\s*[:,\uff1a]\**\s*|\s+)(?:- )?(?P<rest>.+)",
    re.IGNORECASE,
)
_HEADING = re.compile(
    rf"{_BULLET}(?P<keyword>feature|ability|business need|rule|background|scenario[\s_-]*(?:outline|template)"
    r"|scenarios?|examples?)(?:\s*#?\d+)?\**\s*[:\uff1a]\**(?P<rest>.*)",
    re.IGNORECASE,
)
_FENCE = re.compile(r"\"\"\"|'''")
_CURLY_FENCE = re.compile(r'["“”]{3}$')
_STEP_WORDS = ("Given", "When", "Then", "And", "But")
_FEATURES = {"Feature", "Ability", "Business Need"}
_TABLES = {"Examples", "Scenarios"}
_NOT_GHERKIN = "a keyword, or the colon after it, is misspelt or missing"


class KeywordCorrector:
    """`lines` is the corrected text, and `mistakes` holds a cause for each line that is at fault."""

    def __init__(self, text: str, is_sentence: Callable[[str], bool], *, only_steps: bool = False) -> None:
        self.lines = text.splitlines()
        self.mistakes: dict[int, str] = {}
        self._is_sentence = is_sentence
        self._heading = "Scenario" if only_steps else ""
        self._has_steps = False
        self._prose: dict[int, str] = {}  # under a Feature or a Rule, by the line's index
        self._described = False
        self._fence: tuple[int, str] | None = None
        for index, line in enumerate(self.lines):
            if corrected := self._corrected(index, line):
                self.lines[index] = line[: len(line) - len(line.lstrip())] + corrected
        if self._fence:
            self.mistakes[self._fence[0] + 1] = f"this {self._fence[1]} is never closed"
        self._find_stray_steps()

    def _corrected(self, index: int, line: str) -> str | None:
        bare = re.sub(r"^[\s\ufeff\u200b]+", "", line).rstrip()
        if self._fence or (self._has_steps and (_FENCE.match(bare) or _CURLY_FENCE.match(bare))):
            return self._fenced(index, bare)
        if not bare or bare[0] in "#@":
            return bare or " "
        if heading := self._as_heading(index, bare):
            return heading
        if self._heading in {*_FEATURES, "Rule"}:
            self._prose[index] = bare
        elif not self._heading:
            self._refuse(index, f"{_NOT_GHERKIN}. A file begins with Feature:")
            self._heading = "Feature"
        else:
            return self._in_scenario(index, bare)
        return None

    def _fenced(self, index: int, bare: str) -> str | None:
        curly = _CURLY_FENCE.match(bare)
        fence = '"""' if curly else bare[:3]
        if self._fence is None:
            self._fence = index, fence
            if bare.endswith(fence) and len(bare) > 6:
                self._refuse(index, f"put each {fence} on a line of its own, with the text between them")
                self._fence = None
        elif fence == self._fence[1]:
            self._fence = None
        else:
            return None
        return fence if curly else None

    def _as_heading(self, index: int, bare: str) -> str | None:
        if not (found := _HEADING.match(bare)):
            return None
        keyword = re.sub(r"Scenario[\s_-]*(?=[OoTt])", "Scenario ", found["keyword"].title()).title()
        if not bare.startswith(f"{keyword}:") and not self._is_meant_as(keyword, index):
            return None
        if keyword in _FEATURES and self._heading:
            self._refuse(index, "a file holds one Feature. Make this a Rule, or move it to a file of its own")
        if not self._heading and keyword not in _FEATURES:
            self._refuse(index, "a file begins with Feature: and a title")
        self._heading, self._has_steps, self._described = keyword, keyword in _TABLES, False
        self._prose[index] = ""  # so that the lines on either side are not neighbours
        return f"{keyword}:{found['rest']}"

    def _is_meant_as(self, keyword: str, index: int) -> bool:
        """Whether a loosely typed keyword is a heading. A line of prose may also begin with "example:"."""
        following = next((line.strip() for line in self.lines[index + 1 :] if line.strip()), "")
        if keyword in _FEATURES:
            return not self._heading
        if keyword in _TABLES:
            return following.startswith("|")
        if keyword == "Rule":
            return self._has_steps or not self.lines[index - 1].strip() or bool(_HEADING.match(following))
        return keyword.startswith("Scenario") or (bool(_STEP.match(following)) and not following[0].islower())

    def _in_scenario(self, index: int, bare: str) -> str | None:
        step = _STEP.match(bare)
        if step and (self._has_steps or not self._is_bulleted_prose(step)):
            self._has_steps = True
            return f"{step['keyword'].title()} {step['rest']}"
        if bare.startswith("* "):
            self._has_steps = True
        elif self._has_steps and bare.startswith("|"):
            if not bare.endswith("|"):
                self._refuse(index, "a row of a table ends with |")
        elif self._has_steps or self._is_lost_step(bare):
            near = _keyword_like(bare)
            advice = (
                f"Did you mean {near}?"
                if near
                else f"A step begins with {', '.join(_STEP_WORDS[:-1])} or But"
            )
            self._refuse(index, f"{_NOT_GHERKIN}. {advice}")
            self._has_steps = self._has_steps and not (near or "").endswith(":")
        else:
            self._described = True
        return None

    def _is_bulleted_prose(self, step: re.Match[str]) -> bool:
        listed = self._described and step["bullet"] and not step["bullet"].startswith("* ")
        return bool(listed) and step["keyword"] != "Given" and not self._is_sentence(step["rest"])

    def _is_lost_step(self, bare: str) -> bool:
        """Whether this is a first step without its keyword, which behave would take for description."""
        text = re.sub(f"^{_BULLET}", "", bare)
        if (not self._described or '"' in text) and self._is_sentence(text):
            return True
        if (late := re.search(r"(?:Given|When|Then):? (.+)", text)) and self._is_sentence(late[1]):
            return True
        return _keyword_like(text) in _STEP_WORDS and self._is_sentence(text.partition(" ")[2])

    def _find_stray_steps(self) -> None:
        """Finds steps that stand under a Feature or a Rule, in no scenario.

        Prose may begin with "When" too. Lines count as steps if one is a known sentence, or if they lead to a
        "Then".
        """
        lines = [(index, _STEP.match(text)) for index, text in self._prose.items()]
        for is_step, group in groupby(lines, key=lambda line: line[1] is not None):
            steps = [(index, step) for index, step in group if step]
            if not is_step:
                continue
            keywords = [step["keyword"] for _, step in steps]
            known = any(self._is_sentence(step["rest"]) for _, step in steps)
            shaped = "Then" in keywords[1:] and not all(step["rest"].endswith(".") for _, step in steps)
            if shaped or (known and (len(steps) > 1 or not keywords[0].islower())):
                first = steps[0][0]
                if _keyword_like(self._prose.get(first - 1, "")) in {"Scenario:", "Background:"}:
                    self._refuse(first - 1, f"{_NOT_GHERKIN}, so the steps below belong to no scenario")
                else:
                    self._refuse(
                        first, "this step belongs to no scenario. Put Scenario: and a title above it"
                    )

    def _refuse(self, index: int, cause: str) -> None:
        self.mistakes[index + 1] = cause


def _keyword_like(text: str) -> str | None:
    keywords = {
        word.lower().rstrip(":"): word
        for word in (*_STEP_WORDS, "Scenario:", "Background:", "Examples:", "Rule:")
    }
    first = re.search(r"[^\W\d]+", text)
    near = get_close_matches(first[0].lower()[:20], keywords, n=1, cutoff=0.74) if first else []
    return keywords[near[0]] if near and first and first[0].lower() != "the" else None
