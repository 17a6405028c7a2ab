"""Every moment of a turn, and the least that any backend owes."""

from turnspec.harness.actions import pauses, sweeps
from turnspec.harness.checks import harms
from turnspec.harness.sentences import Subject, after

Subject("Bringing a turn to an exact moment", pauses)

then = Subject("Every moment of a long turn, and the outcomes that harm nobody", sweeps).then
at_rest, as_kept = pauses.come_to_rest, pauses.look_at_what_is_kept
OUTCOMES = {
    "that turn does no more, and no other is stopped": (as_kept, harms.stop_ends_one_turn),
    "the call to the model is closed, or the answer is kept": (
        pauses.ask_after_unseen_answers,
        harms.call_is_closed_or_answer_kept,
    ),
    "the reader ends up with the whole turn": (at_rest, harms.turn_is_whole),
    "each question is answered and kept, or its reader is told why not": (as_kept, harms.no_question_is_lost),
    "the turn ends truthfully, and what it has shown is kept": (as_kept, harms.ending_is_true),
    "what was shown as finished is stored": (as_kept, harms.finished_turns_are_kept),
    "the turn with the tool is sent whole, or left out whole": (
        at_rest,
        harms.tool_turn_is_sent_whole_or_not_at_all,
    ),
}
for sentence, (settle, outcome) in OUTCOMES.items():
    then(sentence, after(settle, harms.in_every_conversation), outcome=outcome, sentence=sentence)
