@edition.3 @alone
Feature: Every moment
  Faults hide at the moment that nobody picked. A long turn has all that the backend can do: the model thinks,
  speaks and makes two calls at once, does so again with one call, and then thinks and answers. That second
  call may be slow, or need approval. Each moment is a conversation of its own, from before the first word to
  the instant after the ending. A failure names the moments, and gives a plain scenario for the first.

  @needs.cancel @severity.major
  Rule: Wherever Stop is pressed, it ends that turn and no other

    Finding: At some moments of a turn, Stop does too little or too much
    Harm: The model and its tools go on at your expense after Stop, or the reader's next answer is stopped.
    Mend: Make one abort signal for each turn, not for each call or conversation. Give it to every call to the
      model, check it before each step, and drop it when the turn ends.

    Scenario: Wherever the reader presses Stop
      When the reader presses stop, at each moment of a long turn
      Then that turn does no more, and no other is stopped

  @severity.major
  Rule: Wherever the reader leaves, no answer is paid for and thrown away
    Without a route for Stop, hanging up is the only way to stop. A backend that claims to finish turns in the
    background must keep the answer.

    Finding: The model writes on for a reader who has left, and nothing is saved
    Harm: You pay for the whole answer, and the reader comes back to a question without one.
    Mend: Either close the model's call when the request is aborted, or finish the turn in a task that outlives
      the request and save it there. Do not save from code that runs only while the reader is connected.

    Scenario: Wherever the reader closes the tab
      When the reader leaves, at each moment of a long turn
      Then the call to the model is closed, or the answer is kept

  @needs.resume @severity.major
  Rule: Wherever the connection drops, nothing is lost

    Finding: At some moments of a turn, a dropped connection loses part of it
    Harm: A reader who reloads while the model thinks or uses a tool is left with part of the turn, or a spinner.
    Mend: Keep one log for the whole turn, from before the first call to the model until the ending. Do not
      begin it again at each step.

    Scenario: Wherever the reader loses signal
      When the connection drops and comes back, at each moment of a long turn
      Then the reader ends up with the whole turn

  @severity.major
  Rule: Wherever the provider fails, the turn says so

    Finding: At some moments of a turn, a provider's failure is missed
    Harm: The reader takes half a turn for the whole, waits for ever, or loses the words that they had read.
    Mend: Put one handler around the whole loop of calls and tools, not only the first call. Count a stream that
      stops before its final event as a failure, whatever it has sent by then.

    Scenario Outline: Wherever the model's stream breaks
      When the model is to <trouble>, at each moment of a long turn
      Then the turn ends truthfully, and what it has shown is kept

      Examples:
        | trouble              |
        | report an error      |
        | lose the connection  |
        | end the stream early |

  @severity.major
  Rule: A second question is queued, refused or takes over, and neither is lost in silence

    Finding: Two questions at once are lost or mixed up, without a word
    Harm: The reader sees both answered, as from two tabs, and then one exchange is gone, or is out of place.
    Mend: Let one turn of a conversation run at a time: queue the second, refuse it with 409, or stop the first.
      Add each exchange to the store, and never save a whole list that was read before the turn began.

    Scenario: Wherever another question arrives
      When the reader asks another question, at each moment of a long turn
      Then each question is answered and kept, or its reader is told why not

  @needs.restart @needs.store @suggests.restart @severity.critical
  Rule: Wherever the backend is killed, what was shown as finished is stored

    Finding: An answer is shown as finished before it is saved
    Harm: After a deploy or a crash, an answer that the reader saw to its end is gone.
    Mend: Wait for the write to the store, or to a log that outlives the process, before sending the ending.

    Scenario: Wherever the backend is killed
      When the whole backend is killed, at each moment of a long turn
      Then what was shown as finished is stored

  @severity.major
  Rule: The turn is the same however its provider cuts it up

    Finding: The turn depends on where the provider's deltas are cut
    Harm: With some providers, or on some days, the last characters of an answer or a part of a tool call are lost.
    Mend: Treat a delta as any part of the text. When the stream ends, send whatever was held back to look for a
      stop string or a tag. Read every call in a chunk, and join each piece to the call with its `index`.

    Scenario: However the reply is cut
      When a long turn is sent in each way that its API allows
      Then the reader ends up with the whole turn

    @needs.dialects @needs.tools
    Scenario Outline: However two calls are interleaved
      Given the provider's dialect is "<dialect>"
      And the model will use a tool twice at once
      And the model will answer "Both agree"
      When the reader asks "Check twice."
      Then the reader ends up with the whole turn

      Examples:
        | dialect            |
        | calls in one chunk |
        | calls take turns   |
