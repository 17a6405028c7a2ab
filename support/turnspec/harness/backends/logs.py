"""Finds where errors begin in a program's log. The end of a log is seldom where its error is."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(
    r"""
      (?<!\w) (?:[A-Z]\w{0,80})? (?:Error|Exception|ExceptionGroup) (?:\ \[\w+\])? (?: :\ | :?$ )  # a class
    | ^ (?:panic|fatal\ error|error) :\                                                     # Go, Bun
    | \b (?:ERROR|FATAL|CRITICAL) \b | \b level \W{1,4} (?:error|fatal) \b                  # a logger's level
    | \b panicked\ at \b | \b Unhandled | \b Segmentation\ fault \b
    """,
    re.VERBOSE,
)
# Lines of a stack or of quoted source name errors too, and are not where one begins.
_QUOTED_CODE = re.compile(r"\s+(at |raise |except |throw )")
_BEFORE, _AFTER = 2, 2
_MOST_ERRORS = 6
_LONGEST_LINE = 400


def breakpoint_advice(log: str) -> str:
    """With no terminal, Python's debugger shows its prompt and then raises an error in the program."""
    advice = "The backend stopped at a breakpoint. Take it out, or run `turnspec check --debug`."
    return advice if re.search(r"(?m)^\(Pdb\) ", log) else ""


def around_errors(log: str) -> list[tuple[str, bool] | int]:
    """The lines around the first errors and the last, each with whether an error begins there.

    A number stands for so many lines left out. The list is empty if the log shows no error.
    """
    lines = [line for line in _COLOUR.sub("", log).splitlines() if line.strip()]
    firsts: dict[str, int] = {}
    for number, line in enumerate(lines):
        if _ERROR.search(line[:_LONGEST_LINE]) and not _QUOTED_CODE.match(line):
            firsts.setdefault(line, number)
    numbers = list(firsts.values())
    errors = {*numbers[: _MOST_ERRORS // 2], *numbers[-_MOST_ERRORS // 2 :]}
    shown = {near for at in errors for near in range(at - _BEFORE, at + _AFTER + 1) if 0 <= near < len(lines)}
    entries: list[tuple[str, bool] | int] = []
    last = -1
    for number in sorted(shown):
        entries += [number - last - 1] if number > last + 1 else []
        entries.append((lines[number], number in errors))
        last = number
    return entries + ([len(lines) - last - 1] if entries and last + 1 < len(lines) else [])
