Feature: Happy path
  Ten conditions that hold when nothing goes wrong. In each, the model follows a fixture: the exact bytes
  of a provider's stream, with the turn that should come of them.

  Rule: A question gets its answer, from the model that was asked

    @TC-HP-01
    Scenario: A simple answer from OpenAI
      Given the reader chooses the model "gpt-5-mini"
      And the model will follow the fixture "openai/simple-message"
      When the reader asks "Tell me a fun fact."
      Then the turn is completed
      And the turn holds, in order: answer
      And the finished answer reads "Octopuses have three hearts and blue blood."
      And the answer is credited to "gpt-5-mini" from "openai"
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

    @TC-HP-02
    Scenario: A simple answer from Anthropic
      Given the reader chooses the model "claude-haiku-4.5"
      And the model will follow the fixture "anthropic/simple-message"
      When the reader asks "Tell me a fun fact."
      Then the turn is completed
      And the turn holds, in order: answer
      And the finished answer reads "Honey never spoils if it is kept sealed."
      And the answer is credited to "claude-haiku-4.5" from "anthropic"
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.reasoning
  Rule: Thinking is shown before the answer, and apart from it

    @TC-HP-03
    Scenario: An OpenAI model thinks, then answers
      Given the reader chooses the model "gpt-5-codex"
      And the model will follow the fixture "openai/thinking-message"
      When the reader asks "What is 17 times 23?"
      Then the turn holds, in order: thinking, answer
      And the thinking reads "17 times 20 is 340, and 17 times 3 is 51."
      And the finished answer reads "17 times 23 is 391."
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

    @TC-HP-04
    Scenario: An Anthropic model thinks, then answers
      Given the reader chooses the model "claude-sonnet-4.5"
      And the model will follow the fixture "anthropic/thinking-message"
      When the reader asks "What is 17 times 23?"
      Then the turn holds, in order: thinking, answer
      And the thinking reads "17 times 20 is 340, and 17 times 3 is 51."
      And the finished answer reads "17 times 23 is 391."
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.tools
  Rule: The backend runs its own tools, and the model hears what they found

    @TC-HP-05
    Scenario: The model reads a file before it answers
      Given the model will follow the fixture "openai/tool-call-output-message"
      When the reader asks "Summarise README.md."
      Then the turn holds, in order: tool call, tool result, answer
      And the tool returns "A tiny service that reports the tides."
      And the model is sent every tool result
      And the finished answer reads "Lighthouse is a tiny service that reports the tides."
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.history
  Rule: A follow-up is asked with the earlier turn in mind

    @TC-HP-06
    Scenario: A second question that makes sense only after the first
      Given the model will follow the fixture "openai/turn1-message"
      And the model will follow the fixture "openai/turn2-message"
      When the reader asks "What is the capital of France?"
      And the reader asks "What is its most famous landmark?"
      Then the model is sent this conversation:
        | who    | said                              |
        | reader | What is the capital of France?    |
        | model  | The capital of France is Paris.   |
        | reader | What is its most famous landmark? |
      And the finished answer reads "Its most famous landmark is the Eiffel Tower."
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.usage
  Rule: A turn says how many tokens it used

    @TC-HP-07
    Scenario: Token counts reach the reader and the store
      Given the model will follow the fixture "openai/usage-message"
      When the reader asks "Say hello."
      Then the finished answer reads "Hello there!"
      And the turn used 21 prompt and 9 completion tokens, 30 in all
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.caller-tools
  Rule: A call to the caller's own tool is handed over, not run

    @TC-HP-08
    Scenario: The model asks the caller to list some files
      Given the caller has a tool of its own called "exec"
      And the model will follow the fixture "openai/simple-tool-call"
      When the reader asks "List the files here."
      Then the turn is completed
      And the turn holds, in order: tool call
      And the caller is asked to run "exec" with {"command": "ls -l"}
      And no tool is run
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  @needs.resume
  Rule: An answer survives a dropped connection

    @TC-HP-09
    Scenario: The reader loses signal halfway through a story
      Given the model will follow the fixture "openai/reconnection"
      And the reader has asked "Tell me a short story." and seen as far as "each night,"
      When the connection drops and comes back
      Then the finished answer reads "A keeper lit the lamp each night, and every ship came safely home."
      And every event reached the reader exactly once
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw

  Rule: Turns that run side by side stay apart

    @TC-HP-10
    Scenario: Two readers are both halfway through an answer
      Given the model will follow the fixture "openai/concurrent-a"
      And the model will follow the fixture "openai/concurrent-b"
      And the reader has asked "Name a red fruit." and seen as far as "A strawberry"
      And someone else has asked "Name a blue bird." and seen as far as "The kingfisher"
      When the model finishes
      Then the answer to "Name a red fruit." reads "A strawberry is a red fruit."
      And the answer to "Name a blue bird." reads "The kingfisher is a blue bird."
      And each turn has an id of its own
      And each turn has a log of its own in Redis
      And every turn matches its fixture
      And the streamed words add up to the final text
      And what is stored is what the reader saw
