import asyncio
import os
import sys
from contextlib import asynccontextmanager

import psutil
import pytest

from turnspec.bridge.pipes import BacklogFull
from turnspec.bridge.process import AgentProcess

# It ignores SIGTERM, and so do its child and a daemon: a grandchild, orphaned, in a session of its own.
STUBBORN = """
import os, signal
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0 and os.fork() == 0:
    os.setsid()
    if os.fork():
        os._exit(0)
os.write(1, b"%d\\n" % os.getpid())
signal.pause()
"""


def python(source):
    return [sys.executable, "-I", "-S", "-c", source]


@asynccontextmanager
async def running(command, *, limit=2_000_000, grace=2):
    agent = AgentProcess(command, {"PATH": os.defpath}, max_line_bytes=limit, grace=grace)
    try:
        yield agent
    finally:
        await agent.stop()


async def to_its_end(command):
    async with running(command) as agent:
        output = await agent.reader.read()
    return agent, output


def test_both_ends_can_write_a_megabyte_before_either_reads(run):
    async def scenario():
        async with running(python("print('a' * 10**6, flush=True); print(len(input()))")) as agent:
            agent.writer.write(b"b" * 10**6 + b"\n")
            await agent.writer.drain()
            return await agent.reader.readline(), await agent.reader.readline()

    assert run(scenario()) == (b"a" * 10**6 + b"\n", b"1000000\n")


def test_a_flood_on_stderr_leaves_a_tail_of_whole_lines(run):
    agent, output = run(to_its_end(["sh", "-c", "seq 1000000 >/dev/stderr; echo done; exit 3"]))
    tail = agent.stderr_tail.split()
    assert (output, agent.exit_status) == (b"done\n", 3)
    assert 100 < len(tail) < 2000
    assert tail == [str(number) for number in range(1_000_001 - len(tail), 1_000_001)]


def test_arguments_are_not_read_by_a_shell(run):
    assert run(to_its_end(["echo", "$HOME; *"]))[1] == b"$HOME; *\n"


def test_the_agent_holds_only_its_three_pipes_and_dies_of_sigpipe(run):
    source = "import os; print([n for n in range(256) if os.path.exists(f'/dev/fd/{n}')])"
    assert run(to_its_end(python(source)))[1] == b"[0, 1, 2]\n"
    assert run(to_its_end(["sh", "-c", "kill -PIPE $$"]))[0].exit_status == -13


def test_a_missing_program_is_reported_and_nothing_is_left_open(run):
    async def scenario():
        before = psutil.Process().num_fds()
        agent, _ = await to_its_end(["no-such-program"])
        return agent.start_failure, agent.exit_status, psutil.Process().num_fds() - before

    assert run(scenario()) == ("No such file or directory", None, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, only the process group is killed")
def test_a_stubborn_agent_goes_with_its_child_and_its_daemon(run):
    async def scenario():
        async with running(python(STUBBORN), grace=0.05) as agent:
            family = [psutil.Process(int(await agent.reader.readline())) for _ in range(3)]
        return [it for it in family if it.is_running()], agent.exit_status

    assert run(scenario()) == ([], None)


def test_a_child_that_holds_stdout_does_not_hide_the_agents_exit(run):
    agent, output = run(to_its_end(["sh", "-c", "tail -f /dev/null & echo $!"]))
    assert (agent.exit_status, psutil.pid_exists(int(output))) == (0, False)


def test_sigterm_comes_before_sigkill(run):
    source = "import signal; signal.signal(15, lambda *_: 1 / 0); print(flush=True); signal.pause()"

    async def scenario():
        async with running(python(source), grace=1) as agent:
            await agent.reader.readline()
        return agent.stderr_tail

    assert "ZeroDivisionError" in run(scenario())


def test_the_agent_goes_even_if_stopping_is_cancelled(run):
    async def scenario():
        agent = AgentProcess(["sh", "-c", "echo $$; tail -f /dev/null"], {}, max_line_bytes=100, grace=0.05)
        process = psutil.Process(int(await agent.reader.readline()))
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await agent.stop()
        agent._supervisor.wait(10)
        return process.is_running()

    assert run(scenario()) is False


def test_what_an_agent_leaves_unread_is_bounded(run):
    async def scenario():
        async with running(["tail", "-f", "/dev/null"], limit=100_000, grace=0.05) as agent:
            for _ in range(4):
                agent.writer.write(b"x" * 100_000 + b"\n")
            with pytest.raises(BacklogFull):
                [agent.writer.write(b"x" * 100_000 + b"\n") for _ in range(20)]

    run(scenario())


def test_a_flood_of_short_lines_comes_a_little_at_a_time(run):
    async def scenario():
        async with running(["yes"], grace=0.05) as agent:
            return [len(await agent.reader.read(10**6)) for _ in range(50)]

    assert max(run(scenario())) <= 2048
