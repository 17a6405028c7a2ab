Feature: Stopping
  To a server, a closed tab and a click on Stop can look the same. They mean opposite things.

  @needs.background @needs.store
  Rule: Leaving is not stopping

    Scenario: The reader closes the tab halfway through an answer
      Given the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader leaves
      And the model finishes
      Then the stored answer reads "Knead the dough, then let it rest"

  @needs.cancel
  Rule: Stop ends the turn, stops the model and keeps what was said

    Scenario Outline: The reader stops an answer halfway
      Given the reader chooses the model "<model>"
      And the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader presses stop
      Then the call to the model is closed
      And the turn is stopped
      And the finished answer reads "Knead the dough,"
      And what is stored is what the reader saw

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @needs.cancel
  Rule: Stop works wherever the turn has got to

    @needs.queue
    Scenario: The turn is still waiting behind another
      Given the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      And the model will answer "Churn some cream"
      And the reader asks "And butter?" without waiting
      When the reader presses stop
      Then the turn is stopped
      And the answer to "How do I make bread?" reads "Knead the dough, then let it rest"
      When the conversation carries on
      Then the model is never asked "And butter?"

    @needs.reference
    Scenario: A tool is running
      Given the model will call "wait" with {}
      And the reader has asked "Is the oven hot?" and the tool is running
      When the reader presses stop
      Then the turn is stopped
      And the tool is interrupted
      And the turn holds, in order: tool call, cancellation

    @needs.reference
    Scenario: Stop reaches a different server from the one that took the question
      Given a second server is running
      And the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader moves to the other server
      And the reader presses stop
      Then the call to the model is closed
      And the turn is stopped

  @needs.cancel @needs.replay
  Rule: Stopping too late, or twice, changes nothing

    Scenario: The answer had already finished
      Given the reader has asked "How do I make bread?" and been told "Knead the dough"
      When the reader presses stop
      Then the turn has one ending, and nothing follows it
      And what is stored is what the reader saw

    Scenario: The reader presses stop twice
      Given the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader presses stop
      And the reader presses stop
      Then the turn is stopped
      And the turn has one ending, and nothing follows it
