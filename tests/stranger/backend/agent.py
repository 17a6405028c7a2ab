"""Answering a question: calls to the model and to tools, in turn, until the model has finished."""

import asyncio
import os
import random
import time
import traceback
from contextlib import nullcontext, suppress

import aiohttp

from . import approvals, chats, helpers, history, models, replacing, tools, trimming
from .models import ProviderError
from .remote_tools import RemoteTools
from .switches import choice, defect

_TRIES = 3
_FIRST_PAUSE_SECONDS = 0.25
_COOLDOWN_SECONDS = 0.3
_MOST_STEPS = 20
_FEW_TURNS = int(os.environ.get("STRANGER_FEW_TURNS", "8"))


class Agent:
    """One for the process."""

    def __init__(self):
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        limited = choice("few-turns-at-once") or defect("small-connection-pool")
        self._room = asyncio.Semaphore(_FEW_TURNS) if limited else nullcontext()
        self.remote = RemoteTools(self._session)
        self._resting_until = 0
        self._latest, self._last_calls = None, []

    def start(self, turn, *, model, from_client, caller_tools=()):
        self._latest = turn
        last = chats.earlier(turn)[-2:]
        if defect("clears-an-error-and-the-turn-before") and last and (last[-1].ending or {}).get("error"):
            for each in last:
                chats.remove(each)
        turn.task = asyncio.create_task(self._answer(turn, model or models.USUAL, from_client, caller_tools))

    async def embed(self, text):
        await helpers.embed(self._session, text)

    async def _answer(self, turn, model, from_client, caller_tools):
        if not defect("no-queue"):
            for each in chats.earlier(turn):
                await each.over.wait()
        try:
            async with self._room:
                await helpers.prepare(self._session, turn)
                await self._steps(turn, model, from_client, caller_tools)
        except helpers.Blocked as blocked:
            turn.add("say", text=str(blocked))
            _finish(turn, "stop", [0, 0])
        except Exception as error:  # noqa: BLE001 - whatever happens, the turn must end
            self._fail(turn, error)
            return
        finally:
            if turn.verdict:
                turn.verdict.cancel()
        if (choice("titles") or defect("cuts-titles-in-utf-16")) and not chats.earlier(turn):
            question = turn.question
            beginning = (
                trimming.first_units(question, 100) if defect("cuts-titles-in-utf-16") else question[:100]
            )
            asking = history.user(f"Write a short title for a chat that begins: {beginning}")
            with suppress(ProviderError):
                await models.call(self._session, models.USUAL, [asking], [], lambda *_, **__: None)

    async def _steps(self, turn, model, from_client, caller_tools):
        usage, theirs = [0, 0], {each["name"] for each in caller_tools}
        for call, allowed in approvals.decided(turn):
            if allowed:
                _run_tool(turn, call)
            else:
                turn.add(
                    "result", id=call["id"], output="The reader denied this call.", ok=False, denied=True
                )
        for _ in range(_MOST_STEPS):
            turn.add("step")
            reply = await self._call_with_what_fits(
                turn, model, from_client, [*tools.SPECS, *self.remote.specs, *caller_tools]
            )
            if turn.verdict:
                await turn.verdict
            usage = reply.usage if defect("counts-the-last-call-alone") else _sum(usage, reply.usage)
            whole = reply.reason == "tool-calls" or defect("runs-cut-off-calls")
            calls = list(reply.calls.values()) if whole else []
            for call in calls:
                call["id"] = approvals.unused_id(turn, call["id"])
                turn.add("call", **call)
            ours = [call for call in calls if call["name"] not in theirs or defect("runs-the-callers-tools")]
            for call in approvals.to_hold(turn, ours):
                turn.add("hold", id=call["id"])
                ours.remove(call)
            await self._run_tools(turn, ours[:1] if defect("runs-the-first-call-alone") else ours)
            if not calls or len(ours) < len(calls):
                _finish(turn, reply.reason, usage)
                return
        turn.add("end", how="failed", error=f"The model was still calling tools after {_MOST_STEPS} steps.")

    async def _call_with_what_fits(self, turn, model, from_client, specs):
        everything = history.messages_before(turn, from_client)
        summary, halvings = await trimming.summary(self._session, everything), 0
        while True:
            before = trimming.recent(everything, halvings, windowed=summary is not None)
            try:
                return await self._call(turn, model, history.messages_for(turn, before, summary or []), specs)
            except ProviderError as error:
                if defect("tries-bare-and-shows-the-error"):
                    return await self._call(turn, model, [history.user(turn.question)], [])
                if not (error.too_long and before) or defect("resends-what-was-too-long"):
                    raise
            halvings += 1

    async def _run_tools(self, turn, calls):
        ids = iter([call["id"] for call in calls])

        async def run(call):
            if helpers.delegates(call):
                return _run_tool(turn, call, f"\n{await helpers.advice(self._session, call)}")
            if not self.remote.has(call["name"]) or (given := models.parsed(call["arguments"])) is None:
                return _run_tool(turn, call)
            running = self.remote.run(call["name"], given)
            output, ok = await (asyncio.shield(running) if _lets_tools_finish() else running)
            if not ok and defect("tool-failure-ends-the-turn"):
                raise tools.ToolError(output)
            own = next(ids) if defect("pairs-results-as-they-finish") else call["id"]
            return turn.add("result", id=own, output=output, ok=ok)

        self._last_calls = calls
        if choice("one-tool-at-a-time") or defect("tools-wait-for-each-other"):
            for call in calls:
                await run(call)
        else:
            await asyncio.gather(*map(run, calls))

    async def _call(self, turn, model, messages, specs):
        if time.monotonic() < self._resting_until:
            raise ProviderError("The model's provider is failing. Try again in a moment.", 429)

        def add(kind, **fields):
            if turn.verdict and turn.verdict.done():
                turn.verdict.result()  # which raises if the answer is blocked
            target = self._latest if defect("words-go-to-the-latest-turn") else turn
            target.add("say" if defect("thinks-aloud") else kind, **fields)

        spent = [0, 0]
        for tries in range(1, _TRIES + 1):
            try:
                verdict = None if defect("shows-words-before-the-verdict") else turn.verdict
                reply = await models.call(self._session, model, messages, specs, add, after=verdict)
            except ProviderError as error:
                if tries == _TRIES or not _worth_retrying(error):
                    if choice("circuit-breaker") and error.status != 400:
                        self._resting_until = time.monotonic() + _COOLDOWN_SECONDS
                    raise
                await asyncio.sleep(_pause(tries, error))
                await self._run_tools(turn, self._last_calls if defect("retry-runs-tools-again") else [])
                messages = messages[:1] if defect("retry-starts-the-turn-again") else messages
            else:
                spent = reply.usage = _sum(spent, reply.usage)
                empty = turn.events[-1]["kind"] == "step" and not (reply.calls or turn.held)
                if not (empty and choice("asks-again-after-nothing")):
                    return reply
        raise ProviderError("The model had nothing to say.")

    def _fail(self, turn, error):
        words = str(error) if isinstance(error, ProviderError | tools.ToolError) else "Something went wrong."
        if not isinstance(error, ProviderError):
            traceback.print_exception(error)
        if defect("shows-the-key"):
            words += f" The request had the key {os.environ['OPENAI_API_KEY']}."
        if defect("shows-stack-traces"):
            words = "".join(traceback.format_exception(error))
        if defect("errors-become-answers"):
            turn.add("say", text=words)
            _finish(turn, "stop", [0, 0])
        turn.add("end", how="failed", error=words)
        if defect("dies-after-an-error"):
            asyncio.get_running_loop().call_soon(os._exit, 1)


def _lets_tools_finish():
    return choice("lets-tools-finish") or defect("stop-leaves-the-tool-running")


def _sum(usage, more):
    return [usage[0] + more[0], usage[1] + more[1]]


def _run_tool(turn, call, advice=""):
    try:
        output, ok = tools.run(call["name"], call["arguments"]) + advice, True
    except tools.ToolError as error:
        if defect("bad-call-ends-the-turn"):
            raise
        output, ok = str(error), defect("failed-calls-look-fine")
    shown = {"shown": tools.run(call["name"], call["arguments"])} if defect("runs-tools-twice") else {}
    turn.add("result", id=call["id"], output=output, ok=ok, **shown)


def _finish(turn, reason, usage):
    if reason == "content-filter" and choice("no-word-for-refusal"):
        reason = "stop"
    if reason == "length" and defect("hides-the-token-limit"):
        reason = "stop"
    if defect("swaps-token-counts"):
        usage = usage[::-1]
    replacing.finished(turn)
    turn.add("end", how="finished", reason=reason or "stop", usage=usage)


def _worth_retrying(error):
    if defect("never-retries") or choice("leaves-retrying-to-the-reader"):
        return False
    if error.status is None:
        return defect("retries-mid-answer")
    return error.status == 429 or error.status >= 500 or defect("retries-a-bad-key")


def _pause(tries, error):
    pause = 0 if defect("retries-at-once") else _FIRST_PAUSE_SECONDS * 2 ** (tries - 1)
    if choice("full-jitter"):
        pause = random.uniform(0, pause)
    return pause if defect("ignores-retry-after") else max(pause, error.retry_after or 0)
