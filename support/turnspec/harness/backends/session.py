"""One person's connection to a target: its driver, its login, and the conversations that it opens."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx

from turnspec.client.http import error_of
from turnspec.harness._credentials import is_opaque
from turnspec.harness.backends.backend import connect
from turnspec.harness.backends.target import FirstRequest, Target
from turnspec.harness.backends.target_secrets import note_secrets_of
from turnspec.harness.drivers.custom.driver import CustomDriver
from turnspec.harness.drivers.custom.requests import accepted, build, required_values
from turnspec.harness.drivers.driver import Run, placeholder_values
from turnspec.harness.drivers.json_events import as_text
from turnspec.harness.drivers.placeholders import fill_json, fill_path, method_and_path, placeholders_in
from turnspec.harness.drivers.searching import search
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.secrets import SECRETS
from turnspec.protocol import ProtocolError
from turnspec.protocol.api import ID_PATTERN

FIRST_REQUEST_FACTOR = 3  # a first request may have code to compile or load
_LONG_TOKEN = 20  # in a login's reply, so long a value is taken for a token, whatever its name
_QUOTED = re.compile(r'"([^"]*)"(?!\s*:)|"[^"]*"')


class Session:
    def __init__(self, target: Target, url: str, fill: Callable[[str], str] = str) -> None:
        """`fill` puts in what the command is told, such as {provider}."""
        target = replace(target, headers=fill_json(target.headers, {"port": str(httpx.URL(url).port)}))
        self.target, self._url, self._fill = target, url, fill
        self.mark = ""  # it goes before each question
        self._cookies_at_login = httpx.Cookies()
        note_secrets_of(target)
        later = {"token", *(name for request in target.setup for name in request.keep)}
        plain = {name: text for name, text in target.headers.items() if not later & placeholders_in(text)}
        # Every request gets a socket of its own, which a reader can then hang up before any reply.
        http = connect(url, plain, target.patience_seconds, reuse=False)
        with blaming_the_driver(target):
            self.driver = target.driver(http, target.routes, target.body)

    def begin(self) -> None:
        """For each time that the backend has become ready, since a restart may forget a login."""
        with self.longer_patience():
            self._set_up(before_login=True)
            if self.target.login:
                self._log_in(self.target.login)
            self._set_up(before_login=False)
        self._cookies_at_login = httpx.Cookies(self.driver.http.cookies)
        try:
            with blaming_the_driver(self.target):
                self.driver.ready()
        except (BrokenPromise, httpx.HTTPError) as error:
            raise CannotTell(f"{type(self.driver).__name__}.ready() failed: {error}") from error

    @contextmanager
    def longer_patience(self) -> Iterator[None]:
        http = self.driver.http
        usual, http.timeout = http.timeout, httpx.Timeout(FIRST_REQUEST_FACTOR * self.target.patience_seconds)
        try:
            yield
        finally:
            http.timeout = usual

    def fork(self, mark: str) -> "Session":
        """The same person in another tab, with no second login. No reopened conversation shows the mark."""
        other = Session(self.target, self._url)
        other.mark, ours, theirs, reopen = mark, self.driver, other.driver, other.driver.reopen
        theirs.token, theirs.body, theirs.http.headers = ours.token, ours.body, ours.http.headers
        theirs.kept, theirs.http.cookies = ours.kept, self._cookies_at_login
        theirs.ready()
        theirs.http.cookies = ours.http.cookies.jar  # one jar, since the backend may renew a cookie
        vars(theirs)["reopen"] = lambda run: [
            each._replace(question=each.question.replace(mark, "")) for each in reopen(run)
        ]
        return other

    def submit(self, run: Run) -> None:
        if self.mark and (prompt := run.request.prompt) and not prompt.startswith(self.mark):
            run.request = run.request.model_copy(update={"prompt": self.mark + prompt})
        if self.target.conversation and not run.request.thread_id:
            self._open_conversation(self.target.conversation, run)
        self.driver.prepare(run)
        self.driver.submit(run)

    def send(self, request: FirstRequest, run: Run | None = None) -> httpx.Response:
        known = placeholder_values(self.driver, run)
        method, path = method_and_path(request.route)
        body, form = fill_json(request.body, known), fill_json(request.form, known)
        return self.driver.http.request(method, fill_path(path, known), json=body, data=form)

    def send_login(self, login: FirstRequest) -> Any:
        """The JSON of its reply, if any."""
        try:
            reply = self.send(login)
        except httpx.TransportError as error:
            is_slow = isinstance(error, httpx.ReadTimeout)
            mend = "If it is only slow, raise `patience_seconds`" if is_slow else "Check its route"
            raise CannotTell(f"The login got no reply: {error}. {mend}.") from error
        SECRETS.add_fields(body := json_of(reply))
        SECRETS.add(*(text for text in _QUOTED.findall(reply.text) if is_opaque(text, _LONG_TOKEN)))
        # A form's login often ends in a redirect, which is as good as a success if it sets a cookie.
        if not (reply.is_success or (reply.is_redirect and reply.cookies)):
            raise CannotTell(
                f"The backend refused the login with {error_of(reply)[1]}\nCheck its route and fields."
            )
        return body

    def _set_up(self, *, before_login: bool) -> None:
        driver, http = self.driver, self.driver.http
        for number, request in enumerate(self.target.setup, 1):
            if request.before_login != before_login:
                continue
            known = {name: self._fill(f"{{{name}}}") for name in request.placeholders} | {"null": None}
            try:
                reply = http.send(build(http, request, known | placeholder_values(driver, None), "POST"))
                if reply.status_code == httpx.codes.CONFLICT and not request.keep:  # done before a restart
                    continue
                driver.kept |= required_values(
                    f"setup.{number}", request, accepted(request, reply, http.cookies)
                )
            except (BrokenPromise, httpx.HTTPError) as error:
                raise CannotTell(f"[[setup]] number {number} failed. {error}") from error
            SECRETS.add_fields(driver.kept)
            self._trust_loopback()
            self._fill_headers(self.target.headers)

    def _trust_loopback(self) -> None:
        for cookie in self.driver.http.cookies.jar:
            cookie.secure &= self.driver.http.base_url.scheme == "https"  # as browsers do

    def _fill_headers(self, headers: Mapping[str, str]) -> None:
        known = placeholder_values(self.driver, None)
        ready = {name: text for name, text in headers.items() if placeholders_in(text) <= known.keys()}
        self.driver.http.headers.update(
            {name: as_text(fill_json(text, known)) for name, text in ready.items()}
        )

    def _log_in(self, login: FirstRequest) -> None:
        driver, target, body = self.driver, self.target, self.send_login(login)
        self._trust_loopback()
        if login.find is None:
            return
        if (found := _id_in(body, login.find)) is None:
            has = f"Its fields are: {', '.join(body)}." if isinstance(body, dict) else "It is no JSON object."
            raise CannotTell(f"The login's reply has no token at `{login.find}`. {has}")
        driver.token = token = str(found)
        SECRETS.add(token)
        headers = dict(target.headers)
        described = driver.description.used_in("ask") if isinstance(driver, CustomDriver) else ()
        if "token" not in {*placeholders_in([headers, target.body, target.routes]), *described}:
            headers["authorization"] = "Bearer {token}"
        self._fill_headers(headers)
        driver.body = fill_json(target.body, {"token": token})

    def _open_conversation(self, request: FirstRequest, run: Run) -> None:
        reply = self.driver.succeeded(self.send(request, run))
        if (found := _id_in(json_of(reply), request.find)) is None:
            raise BrokenPromise(f"The new conversation has no id at `{request.find}`.", event=reply.text)
        if re.fullmatch(ID_PATTERN, str(found)):  # for drivers that send the run's own id
            run.thread_id = str(found)
            run.request = run.request.model_copy(update={"thread_id": run.thread_id})
        self.driver.conversation_ids[run.thread_id] = found


@contextmanager
def blaming_the_driver(target: Target | None) -> Iterator[None]:
    """Turns an unexpected error in a user's driver into CannotTell, naming the line that raised it."""
    try:
        yield
    except (BrokenPromise, CannotTell, NotChecked, ProtocolError, httpx.HTTPError):
        raise
    except Exception as error:
        modules = {kind.__module__ for kind in target.driver.__mro__} if target else set()
        theirs = {name for name in modules if not name.startswith("turnspec.")}
        for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
            if frame.f_globals.get("__name__") in theirs:
                place = f"{Path(frame.f_code.co_filename).name}:{line}, in {frame.f_code.co_name}"
                raise CannotTell(f"Your driver raised {type(error).__name__} at {place}: {error}") from error
        raise


def json_of(reply: httpx.Response) -> Any:
    try:
        return reply.json()
    except ValueError:
        return None


def _id_in(body: Any, expression: str | None) -> str | int | None:
    found = search(expression, body)
    is_an_id = isinstance(found, int) or (isinstance(found, str) and found and found.isprintable())
    return found if is_an_id else None
