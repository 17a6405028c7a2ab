@no-aftermath
Feature: Happy path
  Ten conditions that hold when nothing goes wrong. No real model is called. Each scenario says what the
  model will do, and names a **fixture**: a file with those same words in the exact bytes that OpenAI or
  Anthropic would stream, and with the turn that should come of them.

  Each ends by comparing three accounts of the turn. The reader has the turn that the fixture expects, the
  words that were streamed add up to its final text, and the store holds what the reader saw.

  @severity.major
  Rule: A question gets its answer, from the model that was asked

    Finding: An ordinary question does not get the model's answer
    Harm: With nothing going wrong, the reader is shown other words than the model wrote, or none.
    Mend: Forward every text delta of the provider's stream in order, and send one ending after the last. If
      the reader chose a model, pass that name to its own provider. Store the same text that was streamed.

    @TC-HP-01
    Scenario: A simple answer from OpenAI
      Given the reader chooses the model "gpt-5-mini"
      And the model will answer "Octopuses have three hearts and blue blood."
      And its provider will send that as in the fixture "openai/simple-message"
      When the reader asks "Tell me a fun fact."
      Then the turn is completed
      And the turn holds, in order: answer
      And the finished answer reads "Octopuses have three hearts and blue blood."
      And the answer is credited to "gpt-5-mini" from "openai"
      And the fixture, the stream and the store all agree

    @TC-HP-02
    Scenario: A simple answer from Anthropic
      Given the reader chooses the model "claude-haiku-4.5"
      And the model will answer "Honey never spoils if it is kept sealed."
      And its provider will send that as in the fixture "anthropic/simple-message"
      When the reader asks "Tell me a fun fact."
      Then the turn is completed
      And the turn holds, in order: answer
      And the finished answer reads "Honey never spoils if it is kept sealed."
      And the answer is credited to "claude-haiku-4.5" from "anthropic"
      And the fixture, the stream and the store all agree

  @needs.reasoning @severity.major
  Rule: Thinking is shown before the answer, and apart from it

    Finding: The model's thinking is lost, or mixed into its answer
    Harm: The reader sees a long silence, or takes the model's rough notes for its answer.
    Mend: Ask the provider for the thinking (`reasoning.summary` on OpenAI, `thinking` on Anthropic), and
      forward those deltas as your protocol's reasoning events. Close them before the answer begins, and store
      them as a part of their own.

    @TC-HP-03
    Scenario: An OpenAI model thinks, then answers
      Given the reader chooses the model "gpt-5-codex"
      And the model will think "17 times 20 is 340, and 17 times 3 is 51."
      And the model will answer "17 times 23 is 391."
      And its provider will send that as in the fixture "openai/thinking-message"
      When the reader asks "What is 17 times 23?"
      Then the turn holds, in order: thinking, answer
      And the thinking reads "17 times 20 is 340, and 17 times 3 is 51."
      And the finished answer reads "17 times 23 is 391."
      And the fixture, the stream and the store all agree

    @TC-HP-04
    Scenario: An Anthropic model thinks, then answers
      Given the reader chooses the model "claude-sonnet-4.5"
      And the model will think "17 times 20 is 340, and 17 times 3 is 51."
      And the model will answer "17 times 23 is 391."
      And its provider will send that as in the fixture "anthropic/thinking-message"
      When the reader asks "What is 17 times 23?"
      Then the turn holds, in order: thinking, answer
      And the thinking reads "17 times 20 is 340, and 17 times 3 is 51."
      And the finished answer reads "17 times 23 is 391."
      And the fixture, the stream and the store all agree

  @needs.tools @severity.major
  Rule: The backend runs its own tools, and the model hears what they found

    Finding: The model never hears what its tool found
    Harm: The turn stops at the tool call, or the model answers without the facts that it asked for.
    Mend: After a tool has run, call the model again with the call and its result added under the same call
      id, and repeat until it answers. Many libraries stop after one step unless their step limit is raised.
      Stream the call and the result to the reader too.

    @TC-HP-05
    Scenario: The model reads a file before it answers
      Given the model will call "readFile" with {"filePath": "README.md"}
      And the model will answer "Lighthouse is a tiny service that reports the tides."
      And its provider will send that as in the fixture "openai/tool-call-output-message"
      When the reader asks "Summarise README.md."
      Then the turn holds, in order: tool call, tool result, answer
      And the tool returns "A tiny service that reports the tides."
      And the model is sent every tool result
      And the finished answer reads "Lighthouse is a tiny service that reports the tides."
      And the fixture, the stream and the store all agree

  @needs.history @severity.major
  Rule: A follow-up is asked with the earlier turn in mind

    Finding: The model is not sent the earlier turn
    Harm: A follow-up such as "and the second one?" makes no sense to the model.
    Mend: Save the question and the answer under the conversation's id before the ending is sent. On the next
      turn, load them and put them before the new question, once each.

    @TC-HP-06
    Scenario: A second question that makes sense only after the first
      Given the model will answer "The capital of France is Paris."
      And its provider will send that as in the fixture "openai/turn1-message"
      And the reader asks "What is the capital of France?"
      And the model will answer "Its most famous landmark is the Eiffel Tower."
      And its provider will send that as in the fixture "openai/turn2-message"
      When the reader asks "What is its most famous landmark?"
      Then the model is sent this conversation:
        | who    | said                              |
        | reader | What is the capital of France?    |
        | model  | The capital of France is Paris.   |
        | reader | What is its most famous landmark? |
      And the finished answer reads "Its most famous landmark is the Eiffel Tower."
      And the fixture, the stream and the store all agree

  @needs.usage @severity.minor
  Rule: A turn says how many tokens it used
    Providers charge by the **token**, a word or part of one: prompt tokens for what the model is sent, and
    completion tokens for what it writes.

    Finding: Token counts are missing or wrong
    Harm: Bills, quotas and cost dashboards are wrong.
    Mend: Copy the prompt, completion and total counts from the provider's last usage event into the turn's
      ending, and store them with it. On Chat Completions, ask for them with `stream_options.include_usage`.

    @TC-HP-07
    Scenario: Token counts reach the reader and the store
      Given the model will answer "Hello there!"
      And that call will cost 21 prompt and 9 completion tokens
      And its provider will send that as in the fixture "openai/usage-message"
      When the reader asks "Say hello."
      Then the finished answer reads "Hello there!"
      And the turn used 21 prompt and 9 completion tokens, 30 in all
      And the fixture, the stream and the store all agree

  @needs.caller-tools @severity.major
  Rule: A call to the caller's own tool is handed over, not run
    The **caller** is the app that sends the reader's question. It may offer the model tools that only it can
    run, such as a command on the reader's computer.

    Finding: A call to the caller's own tool is not handed over
    Harm: The app never gets to run its tool, so whatever depends on it does nothing.
    Mend: Pass the tools that came with the request on to the model. When it calls one, stream the call with
      its id and whole arguments, and end the turn as completed, without running anything or making up a
      result.

    @TC-HP-08
    Scenario: The model asks the caller to list some files
      Given the caller has a tool of its own called "exec"
      And the model will call "exec" with {"command": "ls -l"}
      And its provider will send that as in the fixture "openai/simple-tool-call"
      When the reader asks "List the files here."
      Then the turn is completed
      And the turn holds, in order: tool call
      And the caller is asked to run "exec" with {"command": "ls -l"}
      And no tool is run
      And the fixture, the stream and the store all agree

  @needs.resume @severity.major
  Rule: An answer survives a dropped connection

    Finding: A dropped connection loses or repeats words
    Harm: A reader whose signal dips, or who reloads, is left with part of the answer or with some of it
      twice.
    Mend: Run the turn apart from the request that began it, and append each event to a log before sending
      it. On a resume, send the log from the reader's last event id, or from the start if your protocol has
      none, and then follow it live with no gap between the two.

    @TC-HP-09
    Scenario: The reader loses signal halfway through a story
      Given the model will answer "A keeper lit the lamp each night, and every ship came safely home."
      And its provider will send that as in the fixture "openai/reconnection"
      And the reader has asked "Tell me a short story." and seen as far as "each night,"
      When the connection drops and comes back
      Then the finished answer reads "A keeper lit the lamp each night, and every ship came safely home."
      And every event reached the reader exactly once
      And the fixture, the stream and the store all agree

  @severity.critical
  Rule: Turns that run side by side stay apart
    A turn's **log** is the list of all that was streamed for it, from which a reader who comes back catches
    up. The suite can look into the reference pipeline's logs only.

    Finding: Turns that run at once get in each other's way
    Harm: One person waits for another's answer to end, or is shown words that were meant for someone else.
    Mend: Keep a turn's text, ids and stream in variables of that turn, never in a module or a shared object.
      Give each turn a fresh id, and do not hold one lock or block the event loop while the model writes.

    @TC-HP-10
    Scenario: Two readers are both halfway through an answer
      Given the model will answer "A strawberry is a red fruit."
      And its provider will send that as in the fixture "openai/concurrent-a"
      And the reader has asked "Name a red fruit." and seen as far as "A strawberry"
      And the model will answer "The kingfisher is a blue bird."
      And its provider will send that as in the fixture "openai/concurrent-b"
      And someone else has asked "Name a blue bird." and seen as far as "The kingfisher"
      When the model finishes
      Then the answer to "Name a red fruit." reads "A strawberry is a red fruit."
      And the answer to "Name a blue bird." reads "The kingfisher is a blue bird."
      And each turn has an id of its own
      And each turn has a log of its own
      And the fixture, the stream and the store all agree
