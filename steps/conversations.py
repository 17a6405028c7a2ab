"""Whole conversations: changing them, keeping them private, and what they cost."""

from turnspec.harness.actions import attachments, long_conversations, privacy, second_thoughts, switching
from turnspec.harness.checks import isolation, reopening, trimming
from turnspec.harness.checks.images import images_are_sent
from turnspec.harness.checks.privacy import nothing_is_given_away
from turnspec.harness.contract import conversations, heavy_turns, transfer
from turnspec.harness.reference import storage
from turnspec.harness.sentences import Subject, after, so_far

then = Subject(
    "Regenerating an answer, editing a question, and opening the conversation again", second_thoughts
).then
then("the reopened conversation reads:", after(so_far, reopening.reopened_reads), table=("who", "said"))
then(
    "the conversation is first in the list of conversations",
    after(conversations.read_list, conversations.is_listed_first),
)
then(
    "opening it {size:Number} turns at a time shows every turn in order",
    after(conversations.read_pages, conversations.pages_hold_every_turn),
)

then = Subject("Images that go with a question", attachments).then
then('the model is shown the image "{name:Text}"', lambda turn, name: images_are_sent(turn, [name]))
then(
    'the model is shown the image "{first:Text}" and then "{second:Text}"',
    lambda turn, first, second: images_are_sent(turn, [first, second]),
)
then("the model is shown no image", images_are_sent, names=())
then(
    "each question in the reopened conversation has its images",
    after(so_far, reopening.reopened_has_its_images),
)

then = Subject("People who reach for a conversation that is not theirs, or is deleted", privacy).then
then("nothing of the conversation is given away", nothing_is_given_away)
then(
    "nothing of the conversation can be found",
    after(conversations.search_for_deleted, conversations.is_gone),
    after(storage.read_logs, storage.logs_are_gone),
)

then = Subject("Several conversations at once, and all of their turns together", switching).then
then(
    "every turn ends, and is completed unless it was stopped or met a failure",
    isolation.turns_without_trouble_are_completed,
)
then(
    "the earlier turn is whole, unless stop is for the whole conversation",
    isolation.earlier_turn_outlasts_the_stop,
)
# Finding files of format 1 hold this wording. The glossary leaves it out.
Subject("").then(
    "every turn ends, and is completed unless something befell it",
    isolation.turns_without_trouble_are_completed,
)

then = Subject("Conversations and texts that are long enough to be cut", long_conversations).then
then("every turn is completed", trimming.every_turn_is_completed)
then("the model is still sent the turn before", trimming.turn_before_is_sent)
then("the model is still sent its instructions", trimming.instructions_are_sent)
then("the model is never sent half a character", trimming.characters_are_whole)

then = Subject("Heavy conversations, and the bytes that they cost", heavy_turns, transfer).then
then(
    "these stay within budget:",
    after(transfer.measure, transfer.is_within_budget),
    table=("measure", "at most"),
)
then(
    "the phone has every answer in full, and a preview of every tool result",
    after(so_far, transfer.phone_has_words_and_previews),
)
then(
    "every tool result can be fetched whole, byte for byte",
    after(transfer.fetch_every_result, transfer.every_result_is_whole),
)
then(
    'the client gets a preview of "{name:Text}", and the whole of it on demand',
    after(transfer.fetch_with_client, transfer.is_previewed_and_whole),
)
