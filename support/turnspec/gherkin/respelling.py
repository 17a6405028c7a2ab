"""Steps typed in a hurry: another letter case, stray spaces, other quotes or a full stop."""

import re
from copy import copy
from typing import Any

from turnspec.gherkin.known_steps import definition_of, definitions
from turnspec.harness.blanks import VALUE_WORDS

_PART = re.compile(
    r"""(?P<value>"(?:[^"\\]|\\.)*"|\{.*)
      | [“„](?P<curly>[^“”]*)[“”]
      | ["“”](?P<mixed>[^"“”]*)["“”]
      | (?<!\w)['\u2018](?P<single>.*?)['\u2019](?!\w)
      | (?P<word>\w+)
      | (?P<apostrophe>\u2019)
      | \s+""",
    re.VERBOSE,
)


class Respeller:
    """Changes a step only if it matches no sentence as it stands and one afterwards. Values stay as typed."""

    def __init__(self) -> None:
        sentences = (re.sub(r"\{.*?\}", "", each.pattern) for each in definitions())
        words = sorted({*(word for each in sentences for word in re.findall(r"\w+", each)), *VALUE_WORDS})
        self._spellings = {word.lower(): word for word in words}  # lower case sorts last, and so wins

    def definition_of(self, step: Any) -> Any:
        """The step's definition, if it has one once it is respelt."""
        if found := definition_of(step):
            return found
        tidy = copy(step)
        bare = _PART.sub(self._tidied, step.name.rstrip(".,;: ")).strip()
        for tidy.name in (bare, f"{bare}:"):
            if found := definition_of(tidy):
                step.name = tidy.name
                return found
        return None

    def _tidied(self, part: re.Match[str]) -> str:
        match part.lastgroup:
            case "word":
                return self._spellings.get(part[0].lower(), part[0])
            case "value":
                return part[0]
            case "apostrophe":
                return "'"
            case None:
                return " "
            case quoted:
                return '"' + re.sub(r'(\\.)|"', lambda found: found[1] or '\\"', part[quoted]) + '"'
