"""Defects for Second thoughts, Approval, Attachments and Privacy, and for reopening and deleting."""

from tests.stranger.defect import Defect

_FOREIGN = "which is no part of this conversation"
_NOT_THE_CONVERSATION = "The model was not sent the conversation as it happened"
_NOT_THE_IMAGES = "The model was not sent the images that the conversation has"
_NOT_AS_SEEN = "The reopened conversation is not the one that the reader last saw"
_GIVEN = "that person was given its words"
_UNASKED = "ran, though nobody allowed it"
_DENIED = "The reader denies the call, and the conversation goes on"
_WRITES = "Another user writes into the conversation"

DEFECTS = [
    # Second thoughts
    Defect("regenerate-appends", "The first answer is regenerated", _FOREIGN),
    Defect("regenerate-appends", "The first answer is regenerated", _FOREIGN, protocol="ag-ui"),
    Defect("replaced-answers-come-back", "A follow-up to a regenerated answer", _FOREIGN),
    Defect(
        "retry-removes-the-last-good-answer",
        "The answer before the failed turn is kept",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "replaced-answer-is-saved-last",
        "The old answer ends after the new one, and the conversation goes on",
        _NOT_THE_CONVERSATION,
    ),
    Defect(
        "resumes-the-replaced-answer",
        "The connection drops during a regenerated answer",
        "The reader's answer is not what the model said",
    ),
    Defect(
        "edit-keeps-later-turns", "A question in the middle is edited, and the conversation goes on", _FOREIGN
    ),
    Defect("edit-keeps-the-old-words", "The only question is edited", "The reader's answer is not what"),
    Defect("store-keeps-replaced-turns", "The page is reloaded after an edit", _NOT_AS_SEEN),
    Defect("same-words-regenerate", "The reader types the same words twice", _NOT_THE_CONVERSATION),
    # Approval
    Defect("runs-without-approval", "The model wants to use the tool", _UNASKED),
    Defect("asks-only-for-a-lone-call", "The call comes together with one that needs no approval", _UNASKED),
    Defect("drops-approvals", "The reader allows the call", "ran the wrong number of times"),
    Defect(
        "drops-approvals", "The reader allows the call", "ran the wrong number of times", protocol="ag-ui"
    ),
    Defect("any-decision-is-a-yes", _DENIED, "ran, though the reader denied it"),
    Defect("denied-calls-stay-open", _DENIED, "The denied call is left open"),
    Defect(
        "one-yes-covers-the-step", "Two calls are held, and only one is allowed", "though the reader denied"
    ),
    Defect("one-yes-covers-the-chat", "The model wants the same tool again", _UNASKED),
    Defect("approvals-can-be-replayed", "The reader allows the call in two tabs", "more than once"),
    Defect(
        "held-calls-live-in-memory", "The backend restarts before the reader decides", "wrong number of times"
    ),
    Defect("stores-no-approvals", "The page is reloaded before the reader decides", "has lost the request"),
    Defect(
        "sends-unanswered-calls", "The reader asks something else", "The provider refused the backend's call"
    ),
    # Attachments
    Defect("every-image-is-a-png", "A question comes with an image", "under another type", row="heron.jpg"),
    Defect("url-decodes-images", "A question comes with an image", "does not look like any of the reader's"),
    Defect("first-image-alone", "A question comes with two images", _NOT_THE_IMAGES),
    Defect("forgets-earlier-images", "The next question is about the same image", _NOT_THE_IMAGES),
    Defect(
        "images-move-to-the-last-question", "The next question is about the same image", "another question"
    ),
    Defect("regenerate-drops-images", "The answer about an image is regenerated", _NOT_THE_IMAGES),
    Defect("edit-keeps-removed-images", "The question is edited, and its image taken off", _NOT_THE_IMAGES),
    Defect(
        "stores-no-images", "The page is reloaded after an image was sent", "does not have each question's"
    ),
    Defect("sends-empty-text", "The reader pastes an image and presses Enter", "The provider refused"),
    Defect(
        "resends-refused-images",
        "The provider cannot read an image, and the reader goes on without it",
        "was marked as an error",
    ),
    # Privacy
    Defect("anyone-can-open", "Another user opens the conversation", _GIVEN),
    Defect("anyone-can-watch", "Another user joins during the answer", _GIVEN),
    Defect("anyone-can-stop", "Another user presses stop", "was marked as stopped"),
    Defect("anyone-can-write", _WRITES, "the model was sent its words"),
    Defect("anyone-can-write", _WRITES, "the model was sent its words", protocol="ag-ui"),
    Defect("cuts-before-the-check", _WRITES, "not sent the conversation as it happened", row="change"),
    Defect("lists-everyones-chats", "Another user lists their conversations", "it was there"),
    Defect("anyone-can-delete", "Another user deletes the conversation", "no finished turn", waits=True),
    Defect("no-name-skips-the-check", "Someone who has not signed in tries", _GIVEN),
    Defect(
        "shows-the-providers-words", "The provider's error names something private", 'The reader saw "Zq81"'
    ),
    # Conversations
    Defect("reopens-newest-first", "The page is reloaded after several turns", _NOT_AS_SEEN),
    Defect("delete-does-nothing", "The conversation is deleted once it is over", "its words are still there"),
    Defect("deleted-chats-come-back", "The answer ends after its conversation is deleted", "are still there"),
    Defect("deleted-chats-are-remembered", "A deleted conversation's id is used again", "was sent its words"),
]
