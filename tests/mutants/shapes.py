"""Whether a piece of syntax has the shape of a pattern, which is a scrap of Python.

A pattern says only what matters, so the code around it can be reworded:

    _               anything
    A, B, C ...     anything, which the replacement can then use
    log.submit      any chain of attributes that ends so, such as `self._backend.log.submit`
    submit(A)       a call that begins with these arguments, and has these keywords

Leading underscores are ignored in every name.
"""

import ast


def parse_pattern(text):
    (statement,) = ast.parse(text).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def captures(pattern, node):
    """What the pattern's capital letters stand for, or None if the node has another shape."""
    found = {}
    return found if _fits(pattern, node, found) else None


def _fits(pattern, node, found):
    if isinstance(pattern, list):
        return len(pattern) == len(node) and all(
            _fits(*pair, found) for pair in zip(pattern, node, strict=True)
        )
    if not isinstance(pattern, ast.AST):
        return type(pattern) is type(node) and pattern == node
    if isinstance(pattern, ast.Name):
        return _fits_name(pattern.id, node, found)
    if type(pattern) is not type(node):
        return False
    return all(_fits(*pair, found) for pair in _parts(pattern, node))


def _fits_name(name, node, found):
    if len(name) == 1 and name.isupper():
        found[name] = node
        return True
    last = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
    return name == "_" or name.lstrip("_") == last.lstrip("_")


def _parts(pattern, node):
    """Pairs of a part of the pattern and the part of the node that must fit it."""
    if isinstance(pattern, ast.Attribute):
        return [(pattern.attr.lstrip("_"), node.attr.lstrip("_")), (pattern.value, node.value)]
    if isinstance(pattern, ast.Call):
        named = {each.arg: each.value for each in node.keywords}
        keywords = [(each.value, named.get(each.arg)) for each in pattern.keywords]
        return [(pattern.func, node.func), (pattern.args, node.args[: len(pattern.args)]), *keywords]
    fields = (name for name in pattern._fields if name not in {"ctx", "kind", "type_comment"})
    return [(getattr(pattern, name), getattr(node, name)) for name in fields]
