"""The code blocks of the manual, for the tests that run them."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def sample(page, language, words=""):
    (found,) = (block for block in blocks(page, language) if words in block)
    return found
