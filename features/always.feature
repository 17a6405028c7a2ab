@edition.2
Feature: Always
  These laws hold whatever happens. Each has one scenario here that shows it, and each also judges every
  other scenario of the run, unasked. When a law is broken, it is the law that fails, with the scenarios where
  that was seen. A law that cannot see enough of a backend says so.

  The last five judge the **aftermath**. Once a scenario has passed, the suite goes back to each of its
  conversations, reopens it, and asks one more question of its own.

  @law.readable @severity.major
  Rule: The protocol's own client would accept the stream

    Finding: The stream breaks its own protocol
    Harm: The app's client library stops with an error in the middle of the answer, or drops part of it.
    Mend: Look at the marked frame. Open each message once before its text and close it once after, use only
      the event types and field values that your protocol lists, and map the provider's own words, such as
      its finish reasons, to them.

    Scenario: An ordinary answer
      Given the model will think "The forecast is in"
      And the model will answer "Expect rain by noon"
      When the reader asks "Will it rain?"
      Then the protocol's own client would accept every stream

  @law.one-ending @severity.major
  Rule: A turn ends once, and is completed only if the model finished

    Finding: A turn's ending is missing, repeated or untrue
    Harm: The reader takes half an answer for the whole of it, or watches a spinner that never stops.
    Mend: Send the ending from one place, after the provider's stream has been read. Count a stream that stops
      before its final event as a failure, catch whatever the loop raises, and send an error event for both.

    Scenario: One answer is whole, and another is cut off
      Given the reader has asked "Will it rain?" and been told "Expect rain by noon"
      And the model will begin "It should clear" and then end the stream early
      When the reader asks "And tomorrow?"
      Then every turn ends once, and truthfully

  @law.faithful @severity.major
  Rule: The reader is shown the model's words, in order, once

    Finding: The answer is not what the model said
    Harm: Words are lost, doubled or garbled on their way to the reader.
    Mend: Decode the provider's stream with one incremental UTF-8 decoder, forward each delta exactly once, and
      flush any buffer before the ending. Do not send the final text again as a delta.

    Scenario: An answer with accents and repeated words
      Given the model will answer "Très, très bien: 潮汐 🌊"
      When the reader asks "How is the sea?"
      Then the reader is shown the model's words, in order and once

  @law.agreed @severity.major
  Rule: The stream, the final text, every reader and the store tell the same turn

    Finding: The answer changes between the stream and the store
    Harm: The answer that the reader watched is not the one that they find after a reload, or on another device.
    Mend: Build the deltas, the final text and the stored message from one accumulator, and make the message's
      id once, before the stream starts. Save the turn once, by that id.

    Scenario: A long answer is streamed and stored
      Given the model will say "Voilà, 潮汐表: "
      And the model will write 5 KB
      When the reader asks "Show me the tide table."
      Then every account of the turn agrees

  @law.own-history @severity.critical
  Rule: The model is sent this conversation and no other

    Finding: The model is sent a conversation that did not happen
    Harm: The model answers from another person's words, or from turns that are doubled, changed or missing.
    Mend: Load the history by the conversation's id for each request, and never keep it in a shared variable.
      Take it from one source, the client or the store, not both. To shorten it, drop only the oldest turns.

    Scenario: Two people talk to the same backend
      Given the reader has asked "Pick a city." and been told "Porto, on the Douro"
      And someone else has been answered in the meantime
      And the reader has asked "Pick a month." and been told "Late September"
      When the conversation carries on
      Then the model is sent each conversation, and no other with it

  @law.paired @severity.major @needs.tools
  Rule: Every tool call has its own result, and the tool ran at most once

    Finding: Tool calls and their results do not match
    Harm: The model reasons from the wrong result, a tool acts twice, or a call looks as if it were still running.
    Mend: Pair each result with its call by the call's id, never by position or by the order of finishing. Keep
      the results of calls that have run, so that a retry does not run them again.

    Scenario: Two calls are made at once
      Given the model will use a tool twice at once
      And the model will answer "Both agree"
      When the reader asks "Check twice."
      Then every tool call has its own result

  @law.counted @severity.minor @needs.usage
  Rule: Token counts are the model's

    Finding: The token counts are not the model's
    Harm: Bills, quotas and cost dashboards are wrong.
    Mend: Read the usage from each of the provider's replies, and add the calls of a turn up once. On Chat
      Completions, ask for it with `stream_options.include_usage`.

    Scenario: Two turns with different counts
      Given the reader has asked "Pick a city." and been told "Porto"
      And the model will answer "May"
      And that call will cost 137 prompt and 11 completion tokens
      When the reader asks "Pick a month."
      Then the token counts are the model's

  @law.discreet @severity.critical
  Rule: No provider key and no stack trace reaches a reader

    Finding: The reader is sent a key or a stack trace
    Harm: Anyone who can cause an error can spend on your provider account, or read how your server is built.
    Mend: Log the exception on the server, and send the reader a fixed sentence with an error code. Never put
      an exception, its stack or the provider's request into the stream. Replace any key that has leaked.

    Scenario: The provider fails in two ways
      Given the model will begin "Expect rain" and then report an error
      And the reader asks "Will it rain?"
      And the provider will turn every call away with status 401
      When the reader asks "And tomorrow?"
      Then no key and no stack trace reaches the reader

  @law.alive @severity.critical
  Rule: The backend's process outlives whatever happens to one turn

    Finding: The backend's process crashes
    Harm: One turn takes the whole server down. Every answer in progress is lost, for every user, and nobody is
      served until something starts it again.
    Mend: Catch the error that the log shows, and end that one turn with an error event. Most often the
      provider's stream has failed and something that reads it has no handler: give every consumer of that stream
      a `catch`, above all a background copy kept for resuming or storing. In Node.js, one unhandled rejection
      ends the process.

    Scenario: The provider's connection drops
      Given the model will begin "Expect rain" and then lose the connection
      When the reader asks "Will it rain?"
      Then the backend is still running

  @law.answers-again @edition.3 @severity.critical @needs.history
  Rule: Whatever has happened in a conversation, it takes the next question

    Finding: A conversation takes no more questions
    Harm: One bad moment ends the conversation for good. The reader can only start a new one, and lose its context.
    Mend: Clear whatever marks the conversation as busy in a `finally`, and again when the server starts. Build
      the history so that it can hold a turn that was stopped, that failed or that has no answer.

    Scenario: The first answer fails halfway
      Given the model will begin "Expect rain" and then report an error
      When the reader asks "Will it rain?"
      Then the conversation takes one more question

  @law.sound-history @edition.3 @severity.critical @needs.history @needs.tools
  Rule: The provider accepts the history that a turn leaves behind

    Finding: A turn leaves a history that the provider refuses
    Harm: Every later question in that conversation fails, since each is sent with the same history.
    Mend: Look at the marked part of the request. When you load the history, give each tool call a result or
      leave the call out, and leave out empty messages and thinking that has no signature.

    Scenario: The provider fails once a tool has run
      Given the model will use a tool
      And the provider will turn one call away with status 400
      When the reader asks "Will it rain?"
      Then the provider accepts the history of one more question

  @law.kept @edition.3 @severity.critical @needs.store
  Rule: What was shown as finished is still there afterwards, once

    Finding: A finished answer is later lost or doubled
    Harm: The reader comes back to a conversation that lacks an answer that they read, or has it twice.
    Mend: Save an answer before its ending is sent, under the id that the stream gave it. Let later turns only
      add to the conversation: do not write it again from the client's copy, or roll it back after an error.

    Scenario: An answer is followed by one that fails
      Given the reader has asked "Will it rain?" and been told "Expect rain by noon"
      And the model will begin "It should clear" and then report an error
      When the reader asks "And tomorrow?"
      Then each finished answer is in the conversation, once

  @law.at-rest @edition.3 @severity.major @needs.cancel @needs.served-tools
  Rule: Once a turn has ended, nothing of it is still running

    Finding: Work goes on after its turn has ended
    Harm: The agent goes on calling the model and its tools, at your cost, when the reader thinks it has stopped.
    Mend: Cancel the task that runs the turn, and not only its stream. Pass the signal to the provider's client,
      and look at it before each call to the model or to a tool.

    Scenario: The reader stops an agent in the middle of a step
      Given the model will use a slow tool
      And the model will answer "Expect rain by noon"
      And the reader has asked "Will it rain?" and the tool is running
      When the reader presses stop
      Then nothing is still running

  @law.listed @edition.3 @severity.major @needs.list @needs.history
  Rule: A conversation is listed, however it began

    Finding: A conversation is missing from the reader's list
    Harm: Once the tab is closed, the reader has no way back to the conversation.
    Mend: Put the conversation in the list when its first question arrives, and not when that is answered or
      given a title.

    Scenario: The first question is turned away
      Given the provider will turn one call away with status 400
      When the reader asks "Will it rain?"
      Then the conversation is listed as any other would be
