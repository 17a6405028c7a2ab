Feature: Stopping
  To a server, a closed tab and a click on Stop can look the same. They mean opposite things.

  @needs.background @needs.store @severity.critical
  Rule: Leaving is not stopping

    Finding: Closing the tab loses the answer
    Harm: The reader comes back to a question with no answer, or half of one, though the model was paid for.
    Mend: Do not pass the request's abort signal to the model's call. Read the provider's stream to its end in
      a task that outlives the request, and save the turn there.

    Scenario: The reader closes the tab halfway through an answer
      Given the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader leaves
      And the model finishes
      Then the stored answer reads "Knead the dough, then let it rest"

  @needs.cancel @severity.major
  Rule: Stop ends the turn, stops the model and keeps what was said

    Finding: Stop does not end the answer cleanly
    Harm: The reader presses Stop, and the model goes on writing at your expense, or the words so far vanish.
    Mend: Keep an abort handle for each running turn, pass it to the provider's call, and fire it from the
      stop route. Then store the words so far, and end the stream with an event that says it was stopped.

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

  @needs.cancel @severity.major
  Rule: Stop works wherever the turn has got to

    Finding: Stop is ignored unless the model is writing
    Harm: A question that the reader took back is still sent to the model, or a tool runs on.
    Mend: Record the stop on the turn itself, where every process can see it. Check for it before a waiting
      turn starts and before each call, and pass the abort signal to tools.

    @needs.queue
    Scenario: The turn is still waiting behind another
      Given the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      And the model will answer "Churn some cream"
      And the reader asks "And butter?" without waiting
      When the reader presses stop
      Then the turn is stopped
      And the earlier turn is whole, unless stop is for the whole conversation
      When the conversation carries on
      Then the model is never asked "And butter?"

    @needs.served-tools
    Scenario: A tool is running
      Given the model will call "wait" with {}
      And the reader has asked "Is the oven hot?" and the tool is running
      When the reader presses stop
      Then the turn is stopped
      And the tool is interrupted
      And the reader is told that the running tool was cancelled

    @needs.reference
    Scenario: Stop reaches a different server from the one that took the question
      Given a second server is running
      And the model will answer "Knead the dough, then let it rest"
      And the reader has asked "How do I make bread?" and seen as far as "Knead the dough,"
      When the reader moves to the other server
      And the reader presses stop
      Then the call to the model is closed
      And the turn is stopped

  @needs.cancel @needs.replay @severity.major
  Rule: Stopping too late, or twice, changes nothing

    Finding: A late or second Stop changes a turn that is over
    Harm: A finished answer is marked as stopped, or the reader gets two endings.
    Mend: Make the ending one atomic step that succeeds only while the turn is running. When the turn is over
      already, let the stop route succeed and do nothing.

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

  @edition.3 @severity.critical
  Rule: What ends one reader's turn leaves everyone else's alone

    Finding: Ending one turn ends other people's too
    Harm: Whenever anyone presses Stop, closes a tab or meets an error, every answer in progress is cut short.
    Mend: Keep the stop flag, the abort signal and the provider's stream on the turn. Never keep them on the
      agent, or on a client that turns share.

    Background:
      Given the model will answer "The kingfisher is a blue bird."
      And someone else has asked "Name a blue bird." and seen as far as "The kingfisher"
      And the model will pause after "A strawberry"

    Scenario Outline: Someone else is halfway through an answer
      Given the model will answer "A strawberry is a red fruit."
      When the reader sends "Name a red fruit."
      And the turn comes to its pause
      And the reader <acts>
      And the model finishes
      Then the answer to "Name a blue bird." reads "The kingfisher is a blue bird."

      Examples: Leaving
        | acts   |
        | leaves |

      @needs.cancel
      Examples: Stopping
        | acts         |
        | presses stop |

      @needs.delete
      Examples: Deleting
        | acts                     |
        | deletes the conversation |

    Scenario: The provider fails for one reader of two
      Given the model will begin "A strawberry" and then report an error
      When the reader sends "Name a red fruit."
      And the turn comes to its pause
      And the model goes on with the earliest answer
      And the reader gets the ending
      And the model finishes
      Then the answer to "Name a blue bird." reads "The kingfisher is a blue bird."
