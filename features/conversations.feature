Feature: Conversations
  A model remembers nothing. Each turn, the backend must send it the conversation so far, in a form that
  its provider accepts. The scripted model is as strict as the real ones: a history that they would refuse
  fails the scenario.

  @needs.history @severity.major
  Rule: The model is sent everything that was said before

    Finding: Earlier turns are missing from what the model is sent
    Harm: The model forgets what was said, or what its tools found, a turn or two later.
    Mend: Store every part of a turn in order: thinking with its signature or encrypted content, tool calls,
      their results, and text. Send all the earlier turns back unchanged, oldest first.

    Scenario: A third question
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "May"
      When the conversation carries on
      Then the model is sent this conversation:
        | who    | said          |
        | reader | Pick a city.  |
        | model  | Porto         |
        | reader | Pick a month. |
        | model  | May           |
        | reader | Go on.        |

    @needs.tools @needs.reasoning
    Scenario Outline: An earlier turn had thinking and a tool in it
      Given the reader chooses the model "<model>"
      And the model will think "The guidebook will know"
      And the model will use a tool
      And the model will answer "Porto"
      And the reader asks "Pick a city."
      When the conversation carries on
      Then the turn is completed
      And the model is sent every tool result

      Examples:
        | model             |
        | gpt-5-codex       |
        | claude-sonnet-4.5 |

    @needs.reference
    Scenario: The earlier turn has not reached the store yet
      Given the store is down
      And the reader has asked "Pick a city." and been told "Porto"
      When the conversation carries on
      Then the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |
        | model  | Porto        |
        | reader | Go on.       |

  @needs.history @severity.critical
  Rule: A conversation can carry on however its last turn ended

    Finding: After a turn goes wrong, the conversation cannot go on
    Harm: What the broken turn left behind is sent with every later question, so each one fails. The reader
      can only start a new conversation.
    Mend: Clean the history as you build the model's request. From a turn that did not finish, leave out
      reasoning that no text or tool call follows, thinking with no signature, and empty messages. Give a tool
      call with no result an error result, or leave it out together with its reasoning.

    Scenario Outline: The last turn went wrong
      Given the reader chooses the model "<model>"
      And the last turn <ending>
      When the conversation carries on
      Then the turn is completed

      Examples: Trouble with the model
        | ending                          | model             |
        | was turned away by the provider | claude-sonnet-4.5 |
        | broke off in the answer         | gpt-5-codex       |
        | broke off in the answer         | claude-sonnet-4.5 |
        | broke off in the thinking       | gpt-5-codex       |
        | broke off in the thinking       | claude-sonnet-4.5 |
        | had an empty answer             | claude-sonnet-4.5 |

      @needs.tools
      Examples: Trouble with a tool call
        | ending                   | model             |
        | broke off in a tool call | gpt-5-codex       |
        | broke off in a tool call | claude-sonnet-4.5 |

      @needs.caller-tools
      Examples: Trouble with the caller
        | ending                      | model             |
        | left a tool call unanswered | gpt-5-codex       |
        | left a tool call unanswered | claude-sonnet-4.5 |

      @needs.cancel
      Examples: Stopped in the answer
        | ending                    | model             |
        | was stopped in the answer | claude-sonnet-4.5 |

      @needs.cancel @needs.served-tools
      Examples: Stopped in a tool
        | ending                       | model             |
        | was stopped while a tool ran | gpt-5-codex       |
        | was stopped while a tool ran | claude-sonnet-4.5 |

  @needs.history @needs.model-choice @needs.tools @severity.major
  Rule: A conversation can move to another provider

    Finding: Changing provider breaks the conversation
    Harm: Once the reader picks another model, its provider refuses the history, and the turn fails.
    Mend: Store turns in a form of your own, noting which provider wrote each. Send thinking and item ids back
      only to that provider. Convert text, tool calls and results for any other.

    Scenario Outline: The reader changes model after a turn with thinking and a tool
      Given the reader chooses the model "<first>"
      And the model will think "The guidebook will know"
      And the model will use a tool
      And the model will answer "Porto"
      And the reader asks "Pick a city."
      When the reader chooses the model "<second>"
      And the conversation carries on
      Then the turn is completed
      And the model is sent every tool result

      Examples:
        | first             | second            |
        | gpt-5-codex       | claude-sonnet-4.5 |
        | claude-sonnet-4.5 | gpt-5-codex       |

  @needs.queue @severity.major
  Rule: Questions asked together are answered one at a time, in order

    Finding: Questions in one conversation overtake each other
    Harm: A quick follow-up is answered without the answer before it, and the history ends up out of order.
    Mend: Keep one queue for each conversation, not one for the whole server. Start a turn when the one before
      it has been saved, and load its history then, not when it was asked.

    Scenario: Two more questions arrive during an answer
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      And the model will answer "May"
      And the reader asks "Pick a month." without waiting
      And the model will answer "Friday"
      And the reader asks "Pick a day." without waiting
      And someone else has been answered in the meantime
      When the model finishes
      Then the model is sent this conversation:
        | who    | said                |
        | reader | Pick a city.        |
        | model  | Porto, on the Douro |
        | reader | Pick a month.       |
        | model  | May                 |
        | reader | Pick a day.         |

  @needs.contract @severity.major
  Rule: A question that is sent twice is asked once

    Finding: A question that is sent again is answered twice
    Harm: A retry on a poor network doubles the turn, its cost, and whatever its tools do.
    Mend: Record the caller's `runId` atomically before starting the turn. If it is there already, reply with
      the same turn when the request is the same, and with 409 when it is not.

    Background:
      Given the reader gives each question an id

    Scenario: The app sends the question again, unsure whether it arrived
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      When the same question is sent again
      Then the backend replies with the same turn
      And the model is called once

    @needs.reference
    Scenario: The repeat arrives after the turn's log has expired
      Given the reader has asked "Pick a city." and been told "Porto"
      And the turn's log expires
      When the same question is sent again
      Then the backend replies with the same turn
      And the model is called once

    Scenario: The id is used again for a different question
      Given the reader has asked "Pick a city." and been told "Porto"
      When the question "Pick a month." is sent with the same id
      Then the request is refused with status 409

  @severity.major
  Rule: A conversation can be found and opened again

    Finding: A conversation is not listed, or opens with turns missing
    Harm: The reader cannot find a recent conversation, or finds gaps and repeats in it.
    Mend: List conversations by their latest turn, newest first. Page through turns by a sequence number that
      is unique in the conversation, not by time or offset.

    @needs.contract
    Scenario: The reader reopens a conversation
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "May"
      And the reader has asked "Pick a day." and been told "Friday"
      Then the conversation is first in the list of conversations
      And opening it 2 turns at a time shows every turn in order

    @edition.2 @needs.store
    Scenario: The page is reloaded after several turns
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "May"
      When the reader reopens the conversation
      Then the reopened conversation reads:
        | who    | said          |
        | reader | Pick a city.  |
        | model  | Porto         |
        | reader | Pick a month. |
        | model  | May           |

  @needs.delete @severity.critical
  Rule: A deleted conversation stays deleted

    Finding: A deleted conversation can still be read, or comes back
    Harm: Words that someone asked you to erase stay on the server.
    Mend: Stop the conversation's running turns first, then remove its logs as well as its stored turns. Make
      the save at the end of a turn do nothing when its conversation is gone.

    @needs.store
    Scenario: The conversation is deleted once it is over
      Given the reader has asked "Pick a city." and been told "Porto"
      When the reader deletes the conversation
      Then nothing of the conversation can be found

    @needs.contract
    Scenario: The conversation is deleted during an answer
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      When the reader deletes the conversation
      Then the call to the model is closed
      And nothing of the conversation can be found

    @edition.2 @needs.store
    Scenario: The answer ends after its conversation is deleted
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      When the reader deletes the conversation
      And the old answer comes to its end
      Then nothing of the conversation can be found

    @edition.2 @needs.history
    Scenario: A deleted conversation's id is used again
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader deletes the conversation
      When the reader tries to carry the conversation on
      Then nothing of the conversation is given away

  @edition.3 @needs.history @severity.critical
  Rule: Trouble does not add up

    Finding: After several turns go wrong, a conversation loses its new answers
    Harm: The reader tries a few times during an outage, and from then on answers fail, or are gone after a reload.
    Mend: Repair a copy of the history, for the model alone. Save each new message by its id, and never by its
      place in a list that the repair has shortened.

    Scenario: Three questions in a row get no answer
      Given the reader has asked "Pick a month." and been told "May is the driest"
      And the provider will turn one call away with status 400
      And the reader asks "Pick a city."
      And the provider will turn one call away with status 400
      And the reader asks "Pick a town, then."
      And the provider will turn one call away with status 400
      And the reader asks "Any village?"
      When the conversation carries on
      Then the turn is completed
      And each question is answered and kept, or its reader is told why not
