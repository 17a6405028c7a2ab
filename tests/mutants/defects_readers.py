"""Defects for the chapters Second thoughts, Approval, Attachments and Privacy."""

from tests.mutants.changes import at
from tests.mutants.defect import Defect

_NOT_THE_CONVERSATION = "The model was not sent the conversation as it happened"
_NOT_THE_IMAGES = "The model was not sent the images that the conversation has"
_GIVEN = "that person was given its words"
_REPLACED_FROM = at("follow_ups.follow_up", "_.replaces_from or _")
_REPLACE_THE_SAME_WORDS = """
if request.thread_id and request.replaces is None:
    for last in (await latest_runs(backend, request.thread_id, None, 1, "summary")).runs:
        request.replaces = last.id if last.input == request.prompt else None
"""
_ALLOW_WHAT_IS_HELD = """
if request.thread_id and not request.approvals:
    last = (await latest_runs(backend, request.thread_id, before, 1, "summary")).runs[0]
    return Decided(held_by=last.id, allowed=last.approval_requests)
"""

DEFECTS = [
    Defect(
        "A regenerated answer is added after the old one",
        [_REPLACED_FROM.becomes("None")],
        "The first answer is regenerated",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "The store is not told which runs were replaced",
        [at("persistence.Persistence.finished", "_.replaces_from").becomes("None")],
        "The backend restarts after an answer is regenerated",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "Only a completed run can be replaced",
        [
            at("follow_ups.follow_up", '"already_replaced"').guard.becomes(
                'IT or found.runs[0].status != "completed"'
            )
        ],
        "The reader tries again",
        "The backend refused POST /api/v2/submit: 409",
    ),
    Defect(
        "A replaced run goes on answering, and the new one waits behind it",
        [at("follow_ups.stop_replaced_runs").before("return")],
        "The old answer ends after the new one, and the conversation goes on",
        "The reader never got an ending",
    ),
    Defect(
        "A regenerated answer's cursors are taken for the old answer's, and refused",
        [
            at("streams.open_stream").before(
                'if cursor and (await backend.log.run(run_id)).record.replaces_from: raise ApiError(400, "bad_cursor", "No.")'
            )
        ],
        "The connection drops during a regenerated answer",
        "The backend refused to stream the turn",
    ),
    Defect(
        "An edit asks the old question again",
        [at("follow_ups.follow_up", "answers_that_stand(A)").after("job.request.prompt = A.input")],
        "The only question is edited",
        "The backend made a call that the scenario does not expect",
    ),
    Defect(
        "An edit replaces the last run, whichever question was edited",
        [_REPLACED_FROM.becomes("await backend.log.position()")],
        "The page is reloaded after an edit",
        "The reopened conversation is not the one that the reader last saw",
    ),
    Defect(
        "The same words as the last question are taken for a regenerate",
        [at("follow_ups.follow_up").before(_REPLACE_THE_SAME_WORDS)],
        "The reader types the same words twice",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "A call that needs approval is run like any other",
        [at("tools.Toolbox.holds").before("return False"), at("tools.Toolbox.run").before("allowed = True")],
        "The model wants to use the tool",
        "ran, though nobody allowed it",
    ),
    Defect(
        "An approval is accepted, and its call is never run",
        [at("runner.Runner.run", "run_allowed_calls()").dropped()],
        "The reader allows the call",
        "ran the wrong number of times",
    ),
    Defect(
        "A denial adds no result",
        [at("opening.given", "not _.approved").becomes("False")],
        "The reader denies the call, and the conversation goes on",
        "The denied call is left open",
    ),
    Defect(
        "Allowing one call allows the others of its round",
        [
            at("follow_ups.check_answers", "append()").guard.becomes(
                "any(each.approved for each in request.approvals)"
            )
        ],
        "Two calls are held, and only one is allowed",
        "ran, though the reader denied it",
    ),
    Defect(
        "A decision is looked up in any recent turn, though it has been made before",
        [
            at("follow_ups.check_answers", "latest_runs()").argument(3).becomes("2"),
            at("follow_ups.check_answers", "A[0].output_items").becomes("A[-1].output_items"),
        ],
        "The reader allows the call in two tabs",
        "ran twice, and was allowed once",
    ),
    Defect(
        "A decision is taken only by the process that took its question",
        [
            at("submit.try_to_accept", "opening_events(A, B)").before(
                'if B.decided and A.thread_id not in KEPT: raise ApiError(400, "unknown_call_id", "That is not a held call.")\nKEPT[A.thread_id] = True'
            )
        ],
        "The backend restarts before the reader decides",
        "is not a held call",
    ),
    Defect(
        "A new question counts as approval of whatever is held",
        [at("follow_ups.check_answers").before(_ALLOW_WHAT_IS_HELD)],
        "The reader asks something else",
        "ran, though nobody allowed it",
    ),
    Defect(
        "Only a question's first image is taken",
        [at("opening.given", "Attachment()").loop.becomes("IT[:1]")],
        "A question comes with two images",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "No room is left for the images of earlier turns",
        [at("history.HistoryLoader.before", "with_images()").argument(1).becomes("0")],
        "The next question is about the same image",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A regenerate repeats the question's words alone",
        [at("follow_ups.follow_up", "opening_of()").becomes("[]")],
        "The answer about an image is regenerated",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A conversation's page leaves out what the reader attached",
        [
            at("threads._read_thread", "ThreadPage(runs=A)").before(
                'for run in A: run.output_items = [it for it in run.output_items if it.origin != "user"]'
            )
        ],
        "The page is reloaded after an image was sent",
        "does not have each question's images",
    ),
    Defect(
        "Images are sent only beside words",
        [
            at("transcriber.Transcriber.turn", "with_images()")
            .argument(0)
            .becomes("IT if self._prompt else {}")
        ],
        "The reader pastes an image and presses Enter",
        _NOT_THE_IMAGES,
    ),
    Defect(
        "A refused image stays in the history, and is in every retry",
        [
            at("transcriber.Transcriber.kept", '"provider_rejected"').becomes('"never"'),
            at("transcriber.KeptTurn.without_images").before("return self"),
        ],
        "The provider cannot read an image, and the reader goes on without it",
        "was marked as an error",
    ),
    Defect(
        "A conversation's page is given to any user",
        [at("threads._read_thread", "refuse_anothers_thread()").dropped()],
        "Another user opens the conversation",
        _GIVEN,
    ),
    Defect(
        "A stream is given to any user",
        [at("users.require_streamable", "require_own_run(A, B)").becomes("_require_run(A, B, bool)")],
        "Another user joins during the answer",
        _GIVEN,
    ),
    Defect(
        "Any user can cancel a run",
        [at("routes.cancel", "require_own_run()").dropped()],
        "Another user presses stop",
        "was marked as stopped",
    ),
    Defect(
        "A question is asked in the name of whoever owns its thread",
        [
            at("submit.try_to_accept", "refuse_anothers_thread(A, B)").statement.becomes(
                "user = await A.log.user_of_thread(B) or user"
            )
        ],
        "Another user writes into the conversation",
        "the model was sent its words",
    ),
    Defect(
        "The list of conversations is cached for everyone",
        [at("routes.list_threads", "user_of()").becomes('KEPT.setdefault("user", IT)')],
        "Another user lists their conversations",
        "it was there",
    ),
    Defect(
        "Any user can delete a conversation",
        [at("threads.delete_thread", "refuse_anothers_thread()").dropped()],
        "Another user deletes the conversation",
        "The store still had no finished turn",
    ),
    Defect(
        "Owners are compared only when a request names a user",
        [at("users.refuse_anothers_thread", "unknown_thread()").guard.becomes("user and IT")],
        "Someone who has not signed in tries",
        _GIVEN,
    ),
    Defect(
        "A provider's error is passed on as it came",
        [at("runner.explain", "for_readers(A)").becomes("A.message")],
        "The provider's error names something private",
        'The reader saw "proj_Acme77"',
    ),
]
