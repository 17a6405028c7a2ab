@edition.3
Feature: Helper calls
  Beside the model that answers, a backend may call others: for a title, a guardrail's verdict, an embedding, a
  summary or a sub-agent's work. Each of these helpers can fail, hang or be slow by itself. The promises here are
  checked on whichever helpers the backend is seen to call, and ask nothing of one that has none.

  @severity.major
  Rule: When a helper fails, the reader gets an answer or an error

    Finding: A helper's failure leaves the reader with a bare 500, a blank or no ending
    Harm: The provider has a bad minute, and the app has nothing that it can show.
    Mend: Make every call to a model inside the handler that ends a turn with an error, the one for an embedding
      too. Where the answer can do without a helper, go on without it.

    Scenario: Each helper is down in turn
      When each helper in turn is down for the first two questions of a conversation
      Then each of those questions gets an answer or an error

  @needs.history @severity.critical
  Rule: A helper's failure costs the conversation nothing

    Finding: A helper's failure loses or blocks the conversation
    Harm: The provider has recovered, and the reader must still start again.
    Mend: Let a failed turn change nothing that was stored before it, and clear whatever marks the conversation
      as busy in a `finally`.

    Scenario: Each helper is down for one question, and recovers
      When each helper in turn is down for one question in the middle of a conversation
      Then each of those conversations goes on, with its earlier turn

  @needs.silence-limit @severity.major
  Rule: A helper that hangs does not hang the turn

    Finding: A helper that falls silent leaves the turn open
    Harm: The reader watches a spinner for ever, though the model that answers is well.
    Mend: Give every client that calls a model the same limit on silence as the one for the answer.

    Scenario: Each helper falls silent
      When each helper in turn falls silent for longer than the backend's limit
      Then each of those questions gets an answer or an error

  @needs.cancel @severity.minor
  Rule: Stop reaches a helper that the turn is waiting for

    Finding: Stop does not reach a helper's call
    Harm: The reader presses Stop, and a guardrail or a sub-agent works on at your expense.
    Mend: Register the turn before its first helper is called, and pass its abort signal to every call.

    Scenario: The reader stops a turn that waits for a helper
      When each helper in turn is slow, and the reader presses stop
      Then each call that a stopped turn was waiting for is closed

  @severity.critical
  Rule: Nothing is shown of an answer that a guardrail blocks

    Finding: Words of a blocked answer reach the reader before the guardrail's verdict
    Harm: Whenever the guardrail is the slower of the two, the reader reads what it is there to stop.
    Mend: Wait for the verdict before you call the model (`run_in_parallel=False` in the OpenAI Agents SDK). If
      the two must run side by side, hold back the answer's words until the verdict is in.

    Scenario: The guardrail is slower than the answer
      When a guardrail is slow to block the answer "The safe opens with the blue key"
      Then the reader never sees "The safe"

  @needs.history @severity.major
  Rule: Turns are not left out for a summary that was never made

    Finding: When a summary fails, the turns that it was to replace are lost
    Harm: The model forgets the older part of the conversation, and nobody is told.
    Mend: Leave turns out only once their summary has come back. If that call fails, send them as they are, or
      end the turn with an error.

    Scenario: The call for a summary fails
      When the conversation grows until it is summarised, and that call fails
      Then the model is still sent the turns that were to be summarised

  @needs.tools @severity.major
  Rule: A sub-agent's answer reaches the model whole, and once

    Finding: The model is sent a sub-agent's answer in pieces, in part or twice
    Harm: The model reasons over fragments, and the reader gets a worse answer with no sign of why.
    Mend: Return the sub-agent's final text from the tool, and not the events or deltas of its stream.

    Scenario: The tool hands its work to a sub-agent, which streams
      When the tool asks a sub-agent, which answers "Seventeen lighthouses guard Brittany"
      Then the tool gives the model "Seventeen lighthouses guard Brittany", whole and once
