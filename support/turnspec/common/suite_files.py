"""Where the features, steps, fixtures, hooks and Convex functions are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package, laid out as they are at the top of a checkout.
SUITE = _PACKAGE / "_suite" if (_PACKAGE / "_suite").is_dir() else _PACKAGE.parents[1]
