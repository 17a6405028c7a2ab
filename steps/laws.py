"""A sentence for each law, for the scenario that shows it."""

from turnspec.harness import Scenario, checks
from turnspec.harness.actions.switching import afterwards
from turnspec.harness.sentences import Subject, after

LAWS = {
    "the protocol's own client would accept every stream": checks.LAWS["readable"],
    "every turn ends once, and truthfully": checks.LAWS["one-ending"],
    "the reader is shown the model's words, in order and once": checks.LAWS["faithful"],
    "every account of the turn agrees": checks.LAWS["agreed"],
    "the model is sent each conversation, and no other with it": checks.LAWS["own-history"],
    "every tool call has its own result": checks.LAWS["paired"],
    "the token counts are the model's": checks.LAWS["counted"],
    "no key and no stack trace reaches the reader": checks.LAWS["discreet"],
    "the backend is still running": checks.LAWS["alive"],
}
AFTERMATH = {
    "the conversation takes one more question": checks.LAWS["answers-again"],
    "the provider accepts the history of one more question": checks.LAWS["sound-history"],
    "each finished answer is in the conversation, once": checks.LAWS["kept"],
    "nothing is still running": checks.LAWS["at-rest"],
    "the conversation is listed as any other would be": checks.LAWS["listed"],
}

then = Subject("The laws, which also judge every scenario unasked").then
for sentence, law in LAWS.items():
    then(sentence, after(Scenario.history_at_rest, law))
for sentence, law in AFTERMATH.items():
    then(sentence, after(afterwards, law))
