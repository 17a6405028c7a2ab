@edition.2 @needs.history
Feature: Long conversations
  A model can read only so much, so sooner or later a backend leaves something out. It may count messages,
  turns or tokens, summarise, or wait until the provider objects. The reader must be able to go on.

  @needs.tools @severity.critical
  Rule: Wherever a conversation is cut, the provider accepts what is left

    Finding: Trimming the history parts a tool call from its result
    Harm: Once a conversation is long enough, the provider refuses it, and the reader gets errors for no
      reason that they can see.
    Mend: After cutting by messages or by tokens, move the cut to the next question, so that whole turns stay
      or go. Never cut into the turn that is being answered.

    Scenario Outline: Short turns push a turn with tools out, step by step
      Given the reader chooses the model "<model>"
      And the model will think "The guidebook will know"
      And the model will use a tool twice at once
      And the model will answer "Porto"
      And the reader asks "Pick a city."
      When 25 short turns follow
      Then every turn is completed

      Examples:
        | model             |
        | gpt-5-codex       |
        | claude-sonnet-4.5 |

    Scenario: Every turn uses more tools than the last
      When 12 turns follow, each with one more tool call than the last
      Then every turn is completed

    Scenario: The model says a great deal before each tool call
      A cut that is made by size falls on those words, and the call goes with them.

      When 6 turns follow, each with 100 KB of words before a tool call
      Then every turn is completed

  @severity.major
  Rule: What is left out is old talk, never the instructions or the latest turn

    Finding: A long conversation loses its instructions or its latest turn
    Harm: The model forgets its rules, or what was said a moment ago, while it remembers the greeting.
    Mend: Add the system prompt after trimming, not before. Load the newest messages and then put them in
      order: `ORDER BY created_at LIMIT 20` keeps the oldest.

    Scenario: The thirtieth question
      When 30 short turns follow
      Then the model is still sent the turn before
      And the model is still sent its instructions

  @suggests.trimming @severity.critical
  Rule: One turn that is too long for the model does not end the conversation

    Finding: One oversized turn breaks a conversation for good
    Harm: What was too long is sent again with every later question, so each of them fails too.
    Mend: When the provider answers `context_length_exceeded` or "prompt is too long", leave that turn out of
      later requests, even if the client sends it again. Cap a tool's result before the model is sent it.

    Background:
      Given the model has room for 600 KB

    Scenario Outline: The reader pastes in a whole book
      Given the reader chooses the model "<model>"
      And the reader has asked a question of 800 KB, come what may
      When the conversation carries on
      Then the finished answer reads "Gladly."

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

    @needs.workspace
    Scenario: A tool returns a whole book
      Given the workspace has a file "novel.txt" of 800 KB
      And the model will read the file "novel.txt"
      And the reader has asked "How does it end?", come what may
      When the conversation carries on
      Then the finished answer reads "Gladly."

  @suggests.trimming @severity.major
  Rule: A conversation that has outgrown the model can go on

    Finding: A conversation stops working once it outgrows the model
    Harm: The readers who use the product most get an error for every question, and must start again.
    Mend: Leave out or summarise the oldest turns. An estimate of tokens can be wrong, so when the provider
      answers `context_length_exceeded` or "prompt is too long", leave out more and call it again.

    Scenario: Four long answers no longer fit
      The first question that does not fit may fail. The next may not.

      Given the conversation has 4 turns of 200 KB each
      And the model has room for 600 KB
      And the reader has asked "Sum it up.", come what may
      When the conversation carries on
      Then the finished answer reads "Gladly."

    @needs.reference
    Scenario: A small model refuses, and is sent less without the reader noticing
      Given the conversation has 4 turns of 4 KB each
      And the model has room for 10 KB
      When the conversation carries on
      Then the finished answer reads "Gladly."
      And the model is sent only the last 2 of those turns, whole
