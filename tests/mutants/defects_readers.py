"""Defects for the chapters Second thoughts, Approval, Attachments and Privacy."""

from tests.mutants.defect import Defect
from tests.mutants.files import HISTORY, MODEL_TURN, PERSISTENCE, ROUTES, RUNNER, SUBMIT

FOLLOW_UPS = "pipeline/_api/follow_ups.py"
OPENING = "pipeline/_opening.py"
THREADS = "pipeline/_api/threads.py"
TRANSCRIBER = "pipeline/_transcriber.py"
USERS = "pipeline/_api/users.py"

_SPAN = "return FollowUp(job, place.replaces_from or place.position)"
_NOT_THE_CONVERSATION = "The model was not sent the conversation as it happened"
_NOT_THE_IMAGES = "The model was not sent the images that the conversation has"
_GIVEN = "that person was given its words"
_OWNER = "await require_own_run(backend, run_id, user_of(request))\n"

DEFECTS = [
    Defect(
        "A regenerated answer is added after the old one",
        FOLLOW_UPS,
        {_SPAN: "return FollowUp(job, None)"},
        "The first answer is regenerated",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "The store is not told which runs were replaced",
        PERSISTENCE,
        {"record.replaces_from,": "None,"},
        "The backend restarts after an answer is regenerated",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "Only a completed run can be replaced",
        FOLLOW_UPS,
        {"[run.id for run in found.runs]": '[run.id for run in found.runs if run.status == "completed"]'},
        "The reader tries again",
        "The backend refused POST /api/v2/submit: 409",
    ),
    Defect(
        "A replaced run goes on answering, and the new one waits behind it",
        SUBMIT,
        {"await stop_replaced_runs(backend, record)": "pass"},
        "The old answer ends after the new one, and the conversation goes on",
        "The reader never got an ending",
    ),
    Defect(
        "A regenerated answer's cursors are taken for the old answer's, and refused",
        ROUTES,
        {
            "        return await open_stream(": (
                "        if last_event_id and (await backend.log.run(run_id)).record.replaces_from:\n"
                '            raise ApiError(400, "bad_cursor", "This run never issued that cursor.")\n'
                "        return await open_stream("
            )
        },
        "The connection drops during a regenerated answer",
        "The backend refused to stream the turn",
    ),
    Defect(
        "An edit asks the old question again",
        FOLLOW_UPS,
        {_SPAN: f"job.request.prompt = found.runs[0].input\n    {_SPAN}"},
        "The only question is edited",
        "The backend made a call that the scenario does not expect",
    ),
    Defect(
        "An edit replaces the last run, whichever question was edited",
        FOLLOW_UPS,
        {_SPAN: "return FollowUp(job, await backend.log.position())"},
        "The page is reloaded after an edit",
        "The reopened conversation is not the one that the reader last saw",
    ),
    Defect(
        "The same words as the last question are taken for a regenerate",
        FOLLOW_UPS,
        {
            "    if request.replaces is None:\n": (
                "    if request.thread_id and request.replaces is None:\n"
                '        for last in (await latest_runs(backend, request.thread_id, None, 1, "summary")).runs:\n'
                "            request.replaces = last.id if last.input == request.prompt else None\n"
                "    if request.replaces is None:\n"
            )
        },
        "The reader types the same words twice",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "A call that needs approval is run like any other",
        MODEL_TURN,
        {
            "and turn.toolbox.holds(call)]": "and False]",
            "turn.toolbox.run(call, turn.output, slots))": "turn.toolbox.run(call, turn.output, slots, allowed=True))",
        },
        "The model wants to use the tool",
        "ran, though nobody allowed it",
    ),
    Defect(
        "An approval is accepted, and its call is never run",
        RUNNER,
        {"if job.decided:": "if False:"},
        "The reader allows the call",
        "ran the wrong number of times",
    ),
    Defect(
        "A denial adds no result",
        OPENING,
        {"if not decision.approved:": "if False:"},
        "The reader denies the call, and the conversation goes on",
        "The denied call is left open",
    ),
    Defect(
        "Allowing one call allows the others of its round",
        FOLLOW_UPS,
        {"if decision.approved:": "if any(each.approved for each in request.approvals):"},
        "Two calls are held, and only one is allowed",
        "ran, though the reader denied it",
    ),
    Defect(
        "A decision is looked up in any recent turn, though it has been made before",
        FOLLOW_UPS,
        {
            'request.thread_id, before, 1, "summary"': 'request.thread_id, before, 2, "summary"',
            "latest[0].output_items": "latest[-1].output_items",
        },
        "The reader allows the call in two tabs",
        "ran twice, and was allowed once",
    ),
    Defect(
        "A decision is taken only by the process that took its question",
        SUBMIT,
        {
            "_DEEPEST_SCHEMA = ": "_THREADS = set()\n_DEEPEST_SCHEMA = ",
            "    envelope = Envelope(": (
                "    if request.approvals and record.thread_id not in _THREADS:\n"
                '        raise ApiError(400, "unknown_call_id", "That is not a held call.")\n'
                "    _THREADS.add(record.thread_id)\n"
                "    envelope = Envelope("
            ),
        },
        "The backend restarts before the reader decides",
        "is not a held call",
    ),
    Defect(
        "A new question counts as approval of whatever is held",
        FOLLOW_UPS,
        {
            "    if not request.tool_outputs and not request.approvals:\n": (
                "    if request.thread_id and not request.approvals:\n"
                '        last = (await latest_runs(backend, request.thread_id, before, 1, "summary")).runs[0]\n'
                "        return Decided(held_by=last.id, allowed=[*_open_calls(last.output_items)[1].values()])\n"
                "    if not request.tool_outputs and not request.approvals:\n"
            )
        },
        "The reader asks something else",
        "ran, though nobody allowed it",
    ),
    Defect(
        "Only a question's first image is taken",
        OPENING,
        {"for image in request.attachments:": "for image in request.attachments[:1]:"},
        "A question comes with two images",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "No room is left for the images of earlier turns",
        HISTORY,
        {"MAX_ATTACHMENTS - images": "0"},
        "The next question is about the same image",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A regenerate repeats the question's words alone",
        FOLLOW_UPS,
        {"job.repeated = _opening_of(replaced)": "job.repeated = []"},
        "The answer about an image is regenerated",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A conversation's page leaves out what the reader attached",
        THREADS,
        {
            "    # Asked last, since": (
                "    for run in runs:\n"
                '        run.output_items = [item for item in run.output_items if item.origin != "user"]\n'
                "    # Asked last, since"
            )
        },
        "The page is reloaded after an image was sent",
        "does not have each question's images",
    ),
    Defect(
        "Images are sent only beside words",
        TRANSCRIBER,
        {
            "self.kept().with_images(self._images)": "self.kept().with_images(self._images if self._prompt else {})"
        },
        "The reader pastes an image and presses Enter",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A refused image stays in the history, and is in every retry",
        TRANSCRIBER,
        {
            ' or (error_code == "provider_rejected" and parts == results)': "",
            "PromptPart(text=_LEFT_OUT) if isinstance(part, ImagePart) else part for": "part for",
        },
        "The provider cannot read an image, and the reader goes on without it",
        "was marked as an error",
    ),
    Defect(
        "A conversation's page is given to any user",
        THREADS,
        {"was being read.\n    await refuse_anothers_thread(backend, thread_id, user)": "was being read."},
        "Another user opens the conversation",
        _GIVEN,
    ),
    Defect(
        "A stream is given to any user",
        USERS,
        {"await require_own_run(backend, run_id, user)": "await _require_run(backend, run_id, bool)"},
        "Another user joins during the answer",
        _GIVEN,
    ),
    Defect(
        "Any user can cancel a run",
        ROUTES,
        {f"{_OWNER}    await take_over_and_end": "await take_over_and_end"},
        "Another user presses stop",
        "was marked as stopped",
    ),
    Defect(
        "A question is asked in the name of whoever owns its thread",
        SUBMIT,
        {
            "await refuse_anothers_thread(backend, request.thread_id, user)": (
                "user = await backend.log.user_of_thread(request.thread_id) or user"
            )
        },
        "Another user writes into the conversation",
        "the model was sent its words",
    ),
    Defect(
        "The list of conversations is cached for everyone",
        ROUTES,
        {
            "threads.list_threads(_backend(request), user_of(request), before, limit)": (
                'threads.list_threads(_backend(request), vars(router).setdefault("user", user_of(request)), before, limit)'
            )
        },
        "Another user lists their conversations",
        "it was there",
    ),
    Defect(
        "Any user can delete a conversation",
        THREADS,
        {
            "begins meanwhile.\n    await refuse_anothers_thread(backend, thread_id, user)": "begins meanwhile."
        },
        "Another user deletes the conversation",
        "The store still had no finished turn",
    ),
    Defect(
        "Owners are compared only when a request names a user",
        USERS,
        {"if found not in {None, user}:": "if user and found not in {None, user}:"},
        "Someone who has not signed in tries",
        _GIVEN,
    ),
    Defect(
        "A provider's error is passed on as it came",
        RUNNER,
        {"for_readers(error) if isinstance(error, ProviderError) else error.message": "error.message"},
        "The provider's error names something private",
        'The reader saw "proj_Acme77"',
    ),
]
