"""`turnspec init`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from turnspec.common.errors import UsageError

_USUAL_URLS = {
    "turnspec": "http://127.0.0.1:4010",
    "ai-sdk": "http://127.0.0.1:3000",
    "ai-sdk-6": "http://127.0.0.1:3000",
    "ai-sdk-4": "http://127.0.0.1:3000",
    "a2a": "http://127.0.0.1:8000",
    "chatkit": "http://127.0.0.1:8000",
    "ag-ui": "http://127.0.0.1:8000",
    "openai-chat": "http://127.0.0.1:8000",
    "openai-responses": "http://127.0.0.1:8000",
    "langgraph": "http://127.0.0.1:2024",
    "custom": "http://127.0.0.1:8000",
}
_RUNNER = "runner = turnspec.runner:Runner"


def _option(metavar: str, words: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=words)


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Your backend's folder.")] = Path(),
    *,
    url: Annotated[
        str | None,
        _option(
            "URL", "The whole address that takes a question. It may hold {port} and {threadId}.", "--url"
        ),
    ] = None,
    page: Annotated[
        str | None, _option("URL", "The chat page, to check the product in a browser. It may hold {port}.")
    ] = None,
    sign_in: Annotated[
        list[str] | None,
        _option("VALUE", "Each field of the page's form, in order. It may hold ${NAME}."),
    ] = None,
    command: Annotated[str | None, _option("LINE", "Starts the backend. It may hold {port}.")] = None,
    body: Annotated[
        str | None, _option("JSON", "The request, with {prompt} and {threadId}. A known protocol needs none.")
    ] = None,
    header: Annotated[
        list[str] | None, _option("'K: V'", "Sent with every request. It may hold ${NAME}.")
    ] = None,
    login: Annotated[str | None, _option("'PATH JSON'", "A request that gives a token or a cookie.")] = None,
    conversation: Annotated[
        str | None, _option("'PATH JSON'", "A request that opens a conversation, and gives its id.")
    ] = None,
    env: Annotated[
        list[str] | None, _option("NAME=VALUE", "For the command. It may hold {provider}.")
    ] = None,
    side_call: Annotated[
        list[str] | None, _option("WORDS=REPLY", "The reply to a side call that holds these words.")
    ] = None,
    tool: Annotated[
        str | None, _option("'NAME JSON'", "A tool that is safe to run hundreds of times, and its arguments.")
    ] = None,
    approval_tool: Annotated[
        str | None, _option("'NAME JSON'", "As --tool, for one whose calls wait for the reader's approval.")
    ] = None,
    ready: Annotated[str | None, _option("PATH", "Succeeds once the backend can take a question.")] = None,
    patience: Annotated[
        float | None, _option("SECONDS", "How long to wait for anything, if ten is too short.")
    ] = None,
    provider_host: Annotated[str | None, _option("HOST", "Where a container can reach the model.")] = None,
    provider_port: Annotated[int | None, _option("N", "The port where it calls the model.")] = None,
    protocol: Annotated[
        str | None,
        _option("NAME", f"{', '.join(_USUAL_URLS)}. With no more than --url, the backend is not asked."),
    ] = None,
) -> None:
    """Ask your backend a few scripted questions, and write the turnspec.toml that fits."""
    from turnspec.cli import _init_flags as flags
    from turnspec.harness.backends.target_file import FILE_NAME

    if protocol is not None and (protocol := protocol.lower()) not in _USUAL_URLS:
        raise UsageError(f"--protocol is one of {', '.join(_USUAL_URLS)}, not {protocol}")
    if (folder / FILE_NAME).exists():
        raise UsageError(f"{folder / FILE_NAME} already exists, and was left as it is")
    given: dict[str, Any] = {
        "command": command,
        "headers": flags.pairs("--header", header or (), ":", "Authorization: Bearer ${MY_KEY}"),
        "login": login and flags.first_request("--login", login),
        "conversation": conversation and flags.first_request("--conversation", conversation),
        "environment": flags.pairs("--env", env or (), "=", "MODEL_URL={provider}/v1"),
        "side_calls": flags.pairs("--side-call", side_call or (), "=", "Classify the question=chat"),
        "tool": tool and flags.tool("--tool", tool),
        "approval_tool": approval_tool and flags.tool("--approval-tool", approval_tool),
        "ready": ready,
        "provider_host": provider_host,
        "provider_port": provider_port,
    }
    given = {key: value for key, value in given.items() if value}
    if patience is not None:
        given["patience_seconds"] = patience
    if page or sign_in:
        if not page or any([url, body, protocol, conversation, tool, approval_tool]):
            raise UsageError(
                "--sign-in needs --page, which takes no --url, --body, --protocol, --conversation or tool"
            )
        origin, path = flags.origin_and_path(page.partition("#")[0], "--page")
        given |= {
            "url": origin,
            "page": {"path": path + "".join(page.partition("#")[1:]), "sign_in": sign_in or []},
        }
        _write_learned(folder, given, path, None, None)
        return
    only_the_address = not given and body is None
    if only_the_address and (protocol or not url):
        _write_starter(folder, protocol or "turnspec", url)
        return
    if not url:
        raise UsageError("--url is needed too: the whole address that takes a question")
    origin, path = flags.origin_and_path(url)
    request = None if body is None else flags.json_object("--body", body)
    try:
        _write_learned(folder, {"url": origin, **given}, path, request, protocol)
    except UsageError as error:
        # A bare host and port says where a backend will listen, which it need not do yet.
        if not (only_the_address and origin.startswith("http") and path in {"", "/"} and "{" not in origin):
            raise
        typer.echo(f"{error}\nSo this is only a starting point. Delete it to have `turnspec init` ask again.")
        _write_starter(folder, "turnspec", url)


def _write_starter(folder: Path, protocol: str, url: str | None) -> None:
    from turnspec.cli._starter_files import render
    from turnspec.common.urls import is_web_address
    from turnspec.harness.backends.target_file import PROVIDER_PORT, target_of
    from turnspec.replay import usual_addresses

    if not is_web_address(url := url or _USUAL_URLS[protocol]):
        raise UsageError(f"--url should look like {_USUAL_URLS[protocol]}")
    plainest = {"routes": {"ask": "/"}, "body": {"message": "{prompt}"}, "frames": {"text": "raw"}}
    table = {"protocol": protocol, "url": _USUAL_URLS[protocol]} | (plainest if protocol == "custom" else {})
    driver = target_of(table, folder).driver
    values = {"protocol": protocol, "url": url, "driver": driver, "provider_port": PROVIDER_PORT}
    _write_project(folder, render("turnspec.toml", claimable=_claimable(driver), **values))
    addresses = (f"  {each}\n" for each in usual_addresses(f"http://127.0.0.1:{PROVIDER_PORT}"))
    typer.echo(
        "Start your backend with made-up keys and its provider's variable, or give turnspec.toml a command:\n"
        f"{''.join(addresses)}"
        f"Then run `turnspec check` in {_name_of(folder)}."
    )


def _write_learned(
    folder: Path, given: dict[str, Any], path: str, body: dict[str, Any] | None, protocol: str | None
) -> None:
    import signal

    from turnspec.cli._starter_files import render
    from turnspec.harness.backends.target_file import target_of
    from turnspec.harness.backends.target_schema import Mistake
    from turnspec.harness.errors import CannotTell
    from turnspec.harness.learning.learner import learn
    from turnspec.harness.learning.page_trials import learn_page
    from turnspec.harness.page.controls import Controls
    from turnspec.harness.secrets import hide

    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the backend is stopped, as after Ctrl-C
        signal.signal(number, signal.default_int_handler)
    try:
        home = folder.resolve()
        learned = (
            learn_page(given, home, typer.echo)
            if "page" in given
            else learn(given, path, body, protocol, home)
        )
    except (CannotTell, Mistake) as error:
        raise UsageError(hide(str(error))) from error
    table = learned.table
    claimable = _claimable(target_of(table, folder.resolve()).driver)
    closing = "" if "ending" in table.get("frames", {}) else " The close of the stream ends the turn."
    text = render(
        "learned.toml",
        table=table,
        capabilities=learned.capabilities,
        claimable=claimable,
        tools=learned.tools,
        controls=Controls.model_fields,
        frames_comment=f"JMESPath, tried on every frame as {{event, data, raw}}.{closing}",
    )
    kind = f"a protocol of its own, over {table['transport']}" if "transport" in table else table["protocol"]
    typer.echo("The page shows the model's words." if "page" in table else f"The backend speaks {kind}.")
    typer.echo(f"Capabilities seen: {', '.join(sorted(learned.capabilities)) or 'none'}.")
    if learned.tools and "tools" in claimable.keys() - learned.capabilities:
        typer.echo(
            "None of its tools was run. To check the promises about them, name a harmless one with --tool."
        )
    for note in learned.notes:
        typer.echo(hide(note))
    _write_project(folder, text)
    typer.echo(f"Now run `turnspec check` in {_name_of(folder)}.")


def _claimable(driver: Any) -> dict[str, Any]:
    from turnspec.harness.capabilities import CAPABILITIES

    return {name: row for name, row in CAPABILITIES.items() if driver.can_check(name)}


def _write_project(folder: Path, target_file: str) -> None:
    from turnspec.cli._starter_files import render, write_new
    from turnspec.harness.backends.target_file import FILE_NAME

    write_new(folder / "features" / "first.feature", render("first.feature"))
    write_new(folder / FILE_NAME, target_file)
    if not (settings := [path for name in ("behave.ini", ".behaverc") if (path := folder / name).exists()]):
        write_new(folder / "behave.ini", f"[behave]\n{_RUNNER}\n")
    elif not any(b"turnspec.runner:Runner" in path.read_bytes() for path in settings):
        typer.echo(f"For plain `behave` to find turnspec's steps, its [behave] section needs: {_RUNNER}")


def _name_of(folder: Path) -> str:
    return "this folder" if folder == Path() else str(folder)
