"""`turnspec convex export`, and the types of what it writes."""

import json
import subprocess
import sys

import pytest

from tests.convex.gateway import HERE, NODE_MODULES, install, running_gateway
from turnspec.pipeline._stores.convex import ConvexStore


def export(*args):
    command = [sys.executable, "-m", "turnspec", "convex", "export", *args]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my store"
    assert "npx convex dev" in export(folder).stdout
    return folder


def test_the_exported_functions_pass_the_type_check(project):
    install()
    (project / "node_modules").symlink_to(NODE_MODULES)

    command = [NODE_MODULES / ".bin" / "tsc", "--project", project / "convex"]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)

    assert (checked.returncode, checked.stdout) == (0, "")


def test_the_project_asks_for_the_convex_that_is_tested(project):
    tested = json.loads((HERE / "package.json").read_text())["devDependencies"]["convex"]

    assert json.loads((project / "package.json").read_text())["dependencies"] == {"convex": f"^{tested}"}


@pytest.mark.anyio
async def test_the_exported_functions_are_all_that_the_store_needs(project):
    with running_gateway(project / "convex") as gateway:
        await ConvexStore(gateway.url, gateway.key, namespace="exported").check()

        assert gateway.rows("exported") == {"formats": 1}


def test_files_of_the_users_own_are_replaced_only_on_request(project):
    schema, manifest = project / "convex" / "schema.ts", project / "package.json"
    assert export(project).returncode == 0
    schema.write_text("mine")
    manifest.write_text("{}")

    refused = export(project)
    assert (refused.returncode, schema.read_text()) == (2, "mine")
    assert "schema.ts" in refused.stderr

    assert export(project, "--force").returncode == 0
    assert "defineSchema" in schema.read_text()
    assert manifest.read_text() == "{}"


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()

    refused = export(tmp_path / "file")

    assert refused.returncode == 2
    assert "Cannot write to" in refused.stderr
    assert "Traceback" not in refused.stderr
