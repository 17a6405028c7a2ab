"""The title and the advice for each of the engine's diagnoses."""

from turnspec.report.advice import Advice

FOR_DIAGNOSIS = {
    "shared conversation": Advice(
        finding="One conversation's turns reach the model in another",
        harm="The model answers from other people's words, and may repeat them to this reader.",
        mend="Load the history by the conversation's id for each request. Look for a list of messages, an "
        "agent, a memory or a session id that is made once and shared by every client.",
        severity="critical",
    ),
    "replaced turn": Advice(
        finding="A turn that was edited or regenerated stays in the model's context",
        harm="The model still answers to what the reader took back, and that is nowhere on their screen.",
        mend="On an edit or a regenerate, remove the old turn and all that followed it from wherever the "
        "model's history comes from: the store, a checkpoint or a cache. Then add the new question.",
        severity="critical",
    ),
    "hidden failure": Advice(
        finding="When the provider turns a call away, the reader is told nothing",
        harm="The turn looks finished and has no answer, so the reader cannot tell whether to ask again.",
        mend="Catch the provider's error where the turn is run, and end the turn with a visible error.",
        severity="major",
    ),
    "doubled turn": Advice(
        finding="A message is in the conversation twice",
        harm="The model is sent it twice, at twice the cost, and a reload may show it twice.",
        mend="Most often the client's copy of a message is saved again, under another id. Make an answer's "
        "id once, send it in the stream and save by it. Take the history from the client or the store, "
        "never both.",
        severity="critical",
    ),
    "changed order": Advice(
        finding="The model is sent the conversation out of order",
        harm="The model takes an old turn for the latest, and answers the wrong question.",
        mend="Give each message its place in the conversation when it is saved, and sort by that, oldest "
        "first. After loading the newest few, turn them round.",
        severity="critical",
    ),
    "lost question": Advice(
        finding="The reader's new question never reaches the model",
        harm="The reader is shown an answer to an earlier question, as if it answered this one.",
        mend="See how the turn before it ended. Most often the history is repaired around a tool call with "
        "no result, and what follows the call is dropped. Give that call an error result, or leave it out.",
        severity="critical",
    ),
    "overtaken answer": Advice(
        finding="A follow-up is stored ahead of the answer that was running, so the order is wrong",
        harm="After a reload, and to the model, an answer seems to belong to the question after its own.",
        mend="A question is saved as it arrives, and an answer only as it ends. Reserve the answer's place "
        "when its turn begins, or order messages by their turn and not by the time of saving.",
        severity="major",
    ),
    "lasting refusal": Advice(
        finding="After a turn that failed or was stopped, its conversation refuses every question",
        harm="One error from the provider ends the conversation for good.",
        mend="Most often a flag or a lock that says an answer is being generated is cleared only on success. "
        "Clear it in a `finally`, however the turn ends, and let it expire. Or the turn stored a tool call "
        "with no result, which your library will not send: leave those out of the history. See the log.",
        severity="critical",
    ),
    "asked again": Advice(
        finding="After an approval the model is asked again, in place of running the approved call",
        harm="What runs is whatever the model says the second time: other arguments than the reader "
        "allowed, or nothing.",
        mend="Store the held call with its id and arguments. When it is allowed, run exactly that call, and "
        "only then call the model, with the call and its result.",
        severity="critical",
    ),
    "lost decision": Advice(
        finding="A decision does not reach the call that waits for it",
        harm="The reader says yes or no and nothing happens, while the model may well say that it is done.",
        mend="Keep held calls in the store that all workers share, not in one process's memory, and look the "
        "call up by its id when the decision arrives. Then run it, and send the model its result.",
        severity="major",
    ),
    "unshown result": Advice(
        finding="A tool's result goes to the model, and never to the reader",
        harm="Each call looks as if it were still running, though the answer has come.",
        mend="Send an event with each result, under its call's id, before the model is called again.",
        severity="major",
    ),
    "fatal call": Advice(
        finding="A bad tool call ends the turn",
        harm="One slip by the model, which it could have put right, costs the reader the whole answer.",
        mend="Catch whatever a call raises, send it to the model as that call's result, and call it again.",
        severity="major",
    ),
    "state in one process": Advice(
        finding="State lives in one process, and the other copy does not have it",
        harm="With more than one server, a Stop, a resume, a decision or a follow-up works only by luck.",
        mend="Each of these scenarios gets further when one copy takes every request. Keep running turns, "
        "held calls, sessions and history where all copies see them, and pass a Stop on by publish and "
        "subscribe. If your balancer keeps each conversation on one server, take `replicas` out.",
        severity="major",
    ),
    "repeated answer": Advice(
        finding="Each event repeats the whole answer so far",
        harm="The bytes grow with the square of an answer's length, so a long one is slow to arrive.",
        mend="Send only the new words in each event.",
        severity="minor",
    ),
}
