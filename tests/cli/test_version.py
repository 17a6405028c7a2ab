from importlib.metadata import version

from tests.harness.shell import finish


def test_the_command_gives_the_installed_version(shell):
    done = finish(shell.start("turnspec", "--version"))
    assert (done.returncode, done.stdout) == (0, f"turnspec {version('turnspec')}\n")
