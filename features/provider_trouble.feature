Feature: Provider trouble
  Model providers get busy, fail, and go quiet in the middle of a sentence. The backend hides the trouble
  that passes, and tells the truth about the rest.

  @needs.retries @severity.major
  Rule: Passing trouble is retried before the reader notices

    Finding: A busy provider is not tried again
    Harm: The reader gets an error that a second try would have spared them.
    Mend: While nothing has been shown, retry statuses 429 and 5xx, Anthropic's 529 among them, two or three
      times. The official SDKs do this unless their retries are set to 0.

    Scenario Outline: The provider turns the first try away
      Given the reader chooses the model "<model>"
      And the provider will turn one call away with status <status>
      And the model will answer "Expect rain by noon"
      When the reader asks "Will it rain?"
      Then the turn is completed
      And the finished answer reads "Expect rain by noon"

      Examples:
        | trouble      | status | model            |
        | rate limited | 429    | gpt-5-mini       |
        | server error | 500    | gpt-5-mini       |
        | overloaded   | 529    | claude-haiku-4.5 |

  @needs.retries @severity.minor @alone
  Rule: A struggling provider is given room

    Finding: Retries come too fast, or never stop
    Harm: A rate limit lasts longer, and every retry fails as the first call did.
    Mend: Wait as long as the `retry-after` header says. Without one, double the wait each time, with some
      jitter. After a few tries, end the turn with an error.

    Scenario: The provider says how long to wait
      Given the provider will ask for a pause of 1 second
      And the model will answer "Expect rain by noon"
      When the reader asks "Will it rain?"
      Then the finished answer reads "Expect rain by noon"
      And the backend waited at least 1 second before each retry

    Scenario: The provider stays down
      Given the provider will turn every call away with status 503
      When the reader asks "Will it rain?"
      And others ask the same, until it is clear how the backend retries
      Then the turn ends in an error
      And the backend pauses between its tries

  @severity.major
  Rule: A call that cannot succeed is not repeated

    Finding: A call that the provider refused is repeated, or goes unreported
    Harm: With a wrong key, the reader waits through retries that cannot work, or is never told that anything
      failed.
    Mend: Retry only 408, 409, 429, 5xx and failures to connect. On any other status, end the turn at once
      with an error event.

    Scenario: The provider does not accept the key
      Given the provider will turn every call away with status 401
      When the reader asks "Will it rain?"
      Then the turn ends in an error
      And the model is called once

  @severity.major
  Rule: Words that have been shown are never started again

    Finding: A broken answer is started again, or loses what was shown
    Harm: The reader gets the beginning of one answer joined to the whole of another.
    Mend: Never retry a call once its first delta has been sent. If your framework does, turn off its retries of
      errors inside a stream, and keep the others. End the turn with an error event, and leave the words in place.

    Scenario: The provider fails halfway, and would answer differently a second time
      Given the model will begin "Expect rain" and then lose the connection
      And the model will answer "It will stay dry"
      And the reader has asked "Will it rain?" and seen as far as "Expect rain"
      When the model finishes
      Then the finished answer reads "Expect rain"
      And the model is called once

  @severity.major
  Rule: A broken answer ends in an error, and keeps its words

    Finding: An answer that breaks off does not end in an error with its words
    Harm: The reader takes half an answer for the whole, waits for an ending that never comes, or loses what
      they had read.
    Mend: Wrap the whole loop over the provider's stream in one handler. Count an error event, a frame that
      does not parse, and a stream that stops before its final event as failures. For each, send an error
      event, and store the words so far.

    Scenario Outline: The answer breaks off
      Given the reader chooses the model "<model>"
      And the model will begin "Expect rain" and then <trouble>
      And the reader has asked "Will it rain?" and seen as far as "Expect rain"
      When the model finishes
      Then the turn ends in an error
      And the finished answer reads "Expect rain"
      And what is stored is what the reader saw

      Examples:
        | trouble                | model            |
        | report an error        | gpt-5-mini       |
        | report an error        | claude-haiku-4.5 |
        | lose the connection    | gpt-5-mini       |
        | end the stream early   | gpt-5-mini       |
        | end the stream early   | claude-haiku-4.5 |
        | send a malformed frame | gpt-5-mini       |

    @needs.silence-limit
    Scenario: The provider goes quiet and stays on the line
      Finding: A provider that falls silent leaves the turn open
      Harm: The reader watches a spinner for ever, and the call keeps its connection.
      Mend: Time each read from the provider, not only the wait for its headers. When the time is up, close the
        call and end the turn with an error.

      Given the backend has a limit on provider silence
      And the model will begin "Expect rain" and then fall silent
      And the reader has asked "Will it rain?" and seen as far as "Expect rain"
      When the silence outlasts the backend's limit
      Then the turn ends in an error
      And the finished answer reads "Expect rain"
      And the call to the model is closed

  @needs.finish-reasons @severity.minor
  Rule: When the model itself cuts an answer short, the turn says why

    Finding: The turn does not say why the model stopped
    Harm: An answer that ran out of tokens, or was declined, looks like any other, so the app cannot offer to
      go on.
    Mend: Put the provider's reason in the turn's ending: `max_output_tokens` and `max_tokens` are `length`, a
      refusal is `refusal`, and an empty answer is `stop`. All of these turns are completed, and keep their
      text.

    Scenario Outline: The model runs out of tokens
      Given the reader chooses the model "<model>"
      And the model will begin "Expect rain" and then reach its token limit
      When the reader asks "Will it rain?"
      Then the turn is completed
      And the finished answer reads "Expect rain"
      And the reason for finishing is "length"

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

    @needs.refusals
    Scenario Outline: The model declines
      Given the reader chooses the model "<model>"
      And the model will decline with "I cannot help with that"
      When the reader asks "Make it rain on my neighbour."
      Then the turn is completed
      And the finished answer reads "I cannot help with that"
      And the reason for finishing is "refusal"

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

    @needs.empty-answers
    Scenario: The model has nothing to say
      Given the model will answer with nothing
      When the reader asks "Will it rain?"
      Then the turn is completed
      And the finished answer reads ""
      And the reason for finishing is "stop"

  @edition.2 @severity.major
  Rule: A refusal is never shown as an empty answer

    Finding: A refusal becomes an empty answer
    Harm: The reader gets a blank reply, and cannot tell that the model declined.
    Mend: OpenAI sends a refusal in a `refusal` field or event, not as ordinary text. Forward it as the
      answer, or end the turn with an error that says the model declined.

    Scenario Outline: The model will not help
      Given the reader chooses the model "<model>"
      And the model will decline with "I cannot help with that"
      When the reader asks "Make it rain on my neighbour."
      Then the reader is shown an answer or an error

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @needs.tools @severity.major
  Rule: A tool call that was cut off is never run

    Finding: A tool call that was cut off is run, or left open
    Harm: A tool acts on half of its arguments, or the reader watches a call that never ends.
    Mend: Run a call only once the provider has closed it and the reply has ended normally. Do not repair
      unfinished JSON. After a token limit or an error, mark each open call as cancelled.

    Scenario Outline: The model is halfway through a tool call
      Given the reader chooses the model "<model>"
      And the model will begin a tool call and then <trouble>
      When the reader asks "Will it rain?"
      Then no tool is run
      And the reader is told that the tool call was cancelled

      Examples:
        | trouble               | model            |
        | reach its token limit | gpt-5-mini       |
        | reach its token limit | claude-haiku-4.5 |
        | report an error       | gpt-5-mini       |
