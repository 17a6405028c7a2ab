import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "support" / "turnspec"


def test_no_package_imports_a_private_module_of_another():
    imports = [
        (file.relative_to(SOURCE), module.split("."))
        for file in SOURCE.rglob("*.py")
        for module in re.findall(r"^\s*(?:from|import) turnspec\.([\w.]+)", file.read_text(), re.MULTILINE)
    ]
    foreign = [(file, parts) for file, parts in imports if parts[0] != file.parts[0]]
    assert len(foreign) > 100
    assert [(str(file), parts) for file, parts in foreign if any(part[0] == "_" for part in parts)] == []
