"""Examples for the glossary, from feature files that were not part of the run."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from behave import parser
from pydantic import TypeAdapter

from turnspec.gherkin.editions import FEATURES
from turnspec.gherkin.known_steps import definitions
from turnspec.harness.secrets import Secrets
from turnspec.report.glossary import Glossary, Use
from turnspec.report.text import Censor

# Matching the packaged steps would be a third of a short run, so it is kept as bytecode is.
_CACHE = Path(__file__).with_name("__pycache__") / "packaged-examples.json"
_CACHED = TypeAdapter(tuple[str, list[Use]])


def _read_as_written(filename: str) -> Any:
    """Without the corrections that a run makes, which take longer than the parsing."""
    return parser.parse_feature(Path(filename).read_text(encoding="utf-8-sig"), filename=filename)


def uses_in(
    files: Iterable[Path], censor: Censor, read: Callable[[str], Any] = _read_as_written
) -> list[Use]:
    """The first of each sentence with each keyword, in a portable scenario and in another.

    Each keeps only the needs that it shares with the later ones.
    """
    glossary, uses = Glossary(), dict[Any, Use]()
    for path in files:
        try:
            feature = read(str(path))
        except (OSError, UnicodeError, parser.ParserError):
            continue  # the run that includes it will say what is wrong with it
        for scenario in feature.walk_scenarios() if feature else []:
            for step in scenario.all_steps:
                if use := glossary.use_of(step, scenario, censor):
                    uses.setdefault((use.pattern, use.keyword, use.is_portable), use).needs &= use.needs
    return [*uses.values()]


def borrowed_uses(files: Iterable[Path], censor: Censor) -> list[Use]:
    """Those of the packaged suite come last, whether or not they are among the files."""
    own = uses_in(sorted(file for file in files if file.parent != FEATURES.resolve()), censor)
    return own + [use for use in packaged_uses() if censor.hide(written := use.model_dump_json()) == written]


def packaged_uses() -> list[Use]:
    files = sorted(FEATURES.glob("*.feature"))
    patterns = "\n".join(each.pattern for each in definitions()).encode()
    key = sha256(b"".join([patterns, *map(Path.read_bytes, files)])).hexdigest()
    with suppress(OSError, ValueError):
        cached_key, uses = _CACHED.validate_json(_CACHE.read_bytes())
        if cached_key == key:
            return uses
    uses = uses_in(files, Censor(Secrets()))
    with suppress(OSError):
        draft = _CACHE.with_suffix(f".{os.getpid()}")
        draft.write_bytes(_CACHED.dump_json((key, uses)))
        draft.replace(_CACHE)
    return uses
