"""Readers who join a turn that has begun."""

from turnspec.harness._stage import Stage

MEMORY = "measure of the server's memory"


def come_back(stage: Stage) -> None:
    stage.need("resume")
    stage.turn.reader.join()


def others_join(stage: Stage, count: int) -> None:
    stage.need("resume")
    stage.timeline.note("reader", "note", f"{count} more readers join")
    stage.turn.others += [stage.join(stage.turn) for _ in range(count)]


def others_stall(stage: Stage, count: int) -> None:
    """Uncompressed, since a compressed turn would fit in the sockets' own buffers."""
    driver = stage.backend.driver()
    stage.keep(MEMORY, stage.reference.cluster.servers[0].process.memory_bytes)
    for _ in range(count):
        request = driver.resume(stage.turn.run, "")
        request.headers["accept-encoding"] = "identity"
        stage.cleanups.callback(driver.succeeded(driver.http.send(request, stream=True)).close)
    stage.timeline.note("reader", "hold", f"{count} more readers join, and stop reading")
