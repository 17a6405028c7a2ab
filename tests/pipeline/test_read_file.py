import os
from itertools import product

import pytest

from turnspec.pipeline._worker.read_file import file_reader


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path / "workspace"
    (root / "notes").mkdir(parents=True)
    (root / "notes" / "a.txt").write_text("inside")
    (tmp_path / "a.txt").write_text("outside")
    links = {"loop": "loop", "out": "../a.txt", "up": "..", "in": "notes/a.txt", "hop": "loop/../out"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    return root


def test_no_path_of_links_and_dots_leads_outside(workspace):
    read, found = file_reader(workspace, 100), set()
    names = ["loop", "out", "up", "in", "hop", "notes", "absent", "..", "a.txt"]
    for parts in (parts for length in range(1, 5) for parts in product(names, repeat=length)):
        try:
            found.add(read("/".join(parts)))
        except OSError as error:
            found.add(str(error).partition(" ")[2])
    assert found == {"inside", "is outside the workspace", "is not a file in the workspace"}


def test_a_link_that_stays_inside_is_followed(workspace):
    read = file_reader(workspace, 100)
    assert {read("in"), read("up/workspace/in"), read(str(workspace / "in"))} == {"inside"}


def test_a_folder_that_becomes_a_link_after_the_check_is_not_followed(workspace, monkeypatch):
    read, resolve = file_reader(workspace, 100), os.path.realpath

    def resolve_then_swap(path):
        resolved = resolve(path)
        (workspace / "notes").rename(workspace / "moved")
        (workspace / "notes").symlink_to("..")
        return resolved

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "realpath", resolve_then_swap)
        with pytest.raises(FileNotFoundError, match="not a file in the workspace"):
            read("notes/a.txt")


def test_a_pipe_is_refused_without_waiting_for_a_writer(workspace):
    os.mkfifo(workspace / "pipe")
    with pytest.raises(FileNotFoundError, match="not a file"):
        file_reader(workspace, 100)("pipe")


def test_the_size_limit_is_exact(workspace):
    assert file_reader(workspace, 6)("in") == "inside"
    with pytest.raises(ValueError, match="limit of 5 bytes"):
        file_reader(workspace, 5)("in")
