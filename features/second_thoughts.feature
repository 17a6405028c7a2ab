@edition.2
Feature: Second thoughts
  A reader who does not like an answer regenerates it, and one who asked the wrong thing edits the question.
  What they replace leaves their screen. It must leave the conversation too, for the model and for the store.

  @needs.regenerate @severity.major
  Rule: A regenerated answer is written as if the old one had never been

    Finding: Regenerate shows the model the answer that it should replace
    Harm: The model repeats itself, or treats the question as a follow-up. The reader cannot get a fresh answer.
    Mend: When a question arrives under an id that the conversation already has, cut the history just before that
      question, and only then add it. Take care that a cut at the first message gives an empty history.

    Scenario: The first answer is regenerated
      Given the reader has asked "Pick a city." and been told "Porto, on the Douro"
      And the model will answer "Lisbon"
      When the reader regenerates the answer
      Then the finished answer reads "Lisbon"
      And the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |

    @needs.history
    Scenario: A later answer is regenerated, twice
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "March"
      And the model will answer "August"
      And the reader regenerates the answer
      And the model will answer "October"
      When the reader regenerates the answer
      Then the model is sent this conversation:
        | who    | said          |
        | reader | Pick a city.  |
        | model  | Porto         |
        | reader | Pick a month. |

    @needs.tools
    Scenario: The old answer had a tool in it
      Given the model will say "Let me look that up."
      And the model will use a tool
      And the model will answer "Porto"
      And the reader asks "Pick a city."
      And the model will answer "Lisbon"
      When the reader regenerates the answer
      Then the finished answer reads "Lisbon"
      And the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |

  @needs.regenerate @needs.history @severity.major
  Rule: The conversation goes on from the new answer

    Finding: A replaced answer comes back in later turns
    Harm: The model builds on an answer that the reader threw away and can no longer see.
    Mend: Remove the old answer from the stored conversation, or mark it as replaced, in the same write that adds
      the new question. Leaving it out of one request to the model is not enough.

    Scenario: A follow-up to a regenerated answer
      Given the reader has asked "Pick a city." and been told "Porto, on the Douro"
      And the model will answer "Lisbon"
      And the reader regenerates the answer
      When the conversation carries on
      Then the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |
        | model  | Lisbon       |
        | reader | Go on.       |

    @needs.restart @suggests.restart @needs.store
    Scenario: The backend restarts after an answer is regenerated
      Given the reader has asked "Pick a city." and been told "Porto, on the Douro"
      And the model will answer "Lisbon"
      And the reader regenerates the answer
      And the reader reopens the conversation
      When the whole backend is killed and started again
      And the conversation carries on
      Then the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |
        | model  | Lisbon       |
        | reader | Go on.       |

  @needs.regenerate @severity.major
  Rule: A turn that went wrong can be tried again

    Finding: Trying a failed or stopped turn again does not start it afresh
    Harm: Retry is the button that every error offers. Here it fails, doubles the question, or loses a good answer.
    Mend: Find the place to cut by the question's id. A turn that went wrong may have stored half an answer or none,
      so "remove the last answer" removes the wrong thing.

    Scenario Outline: The reader tries again
      Given the last turn <ending>
      And the model will answer "Lisbon"
      When the reader regenerates the answer
      Then the finished answer reads "Lisbon"
      And the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |

      Examples: After an error
        | ending                          |
        | was turned away by the provider |
        | broke off in the answer         |

      @needs.cancel
      Examples: After a stop
        | ending                    |
        | was stopped in the answer |

    @needs.history
    Scenario: The answer before the failed turn is kept
      Given the reader has asked "Pick a month." and been told "March"
      And the last turn was turned away by the provider
      And the model will answer "Lisbon"
      When the reader regenerates the answer
      Then the model is sent this conversation:
        | who    | said          |
        | reader | Pick a month. |
        | model  | March         |
        | reader | Pick a city.  |

  @needs.regenerate @severity.critical
  Rule: An answer that is replaced halfway stays replaced

    Finding: An answer that was replaced halfway overwrites the new one
    Harm: The old answer finishes last and is saved last. The answer that the reader chose is lost.
    Mend: Stop the conversation's running answer when a replacement arrives. Make the save at the end of an answer
      do nothing unless that answer is still the conversation's current one.

    Background:
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      And the model will answer "Lisbon"

    @needs.history
    Scenario: The old answer ends after the new one, and the conversation goes on
      When the reader regenerates the answer
      Then the finished answer reads "Lisbon"
      When the old answer comes to its end
      And the conversation carries on
      Then the model is sent this conversation:
        | who    | said         |
        | reader | Pick a city. |
        | model  | Lisbon       |
        | reader | Go on.       |

    @needs.store
    Scenario: The old answer ends after the new one, and the page is reloaded
      When the reader regenerates the answer
      Then the finished answer reads "Lisbon"
      When the old answer comes to its end
      And the reader reopens the conversation
      Then the reopened conversation reads:
        | who    | said         |
        | reader | Pick a city. |
        | model  | Lisbon       |

  @needs.regenerate @needs.resume @severity.major
  Rule: A reader who comes back gets the new answer

    Finding: After regenerating, a reader who reconnects does not get the new answer
    Harm: A dropped connection brings back the answer that was thrown away, or leaves the new one stuck halfway.
    Mend: Point the conversation's active stream at the new answer when it starts. When an answer ends, clear that
      pointer only if it is still its own.

    Scenario: The connection drops during a regenerated answer
      Given the reader has asked "Pick a city." and been told "Porto"
      And the model will answer "Lisbon, on the Tagus"
      And the reader regenerates the answer and sees as far as "Lisbon,"
      When the connection drops and comes back
      Then the finished answer reads "Lisbon, on the Tagus"

    Scenario: The old answer ends during the new one, and then the connection drops
      Given the model will answer "Porto, on the Douro"
      And the reader has asked "Pick a city." and seen as far as "Porto,"
      And the model will answer "Lisbon, on the Tagus"
      And the reader regenerates the answer and sees as far as "Lisbon,"
      And the old answer comes to its end
      When the connection drops and comes back
      Then the finished answer reads "Lisbon, on the Tagus"

  @needs.edit @severity.major
  Rule: An edited question replaces the old one, and all that followed it

    Finding: After an edit, the model is sent the old question or what followed it
    Harm: The model answers words that the reader took back, perhaps because they were private.
    Mend: Cut the history just before the edited question, and add the new text. Do not keep the stored copy of a
      message because its id is already known.

    Scenario: The only question is edited
      Given the reader has asked "Pick a city." and been told "Porto"
      And the model will answer "Madeira"
      When the reader changes the question "Pick a city." to "Pick an island."
      Then the finished answer reads "Madeira"
      And the model is sent this conversation:
        | who    | said            |
        | reader | Pick an island. |

    @needs.history
    Scenario: A question in the middle is edited, and the conversation goes on
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "March"
      And the reader has asked "Pick a day." and been told "Friday"
      And the model will answer "Autumn"
      When the reader changes the question "Pick a month." to "Pick a season."
      And the conversation carries on
      Then the model is sent this conversation:
        | who    | said           |
        | reader | Pick a city.   |
        | model  | Porto          |
        | reader | Pick a season. |
        | model  | Autumn         |
        | reader | Go on.         |

  @needs.store @severity.major
  Rule: A reopened conversation holds nothing that was replaced

    Finding: Replaced questions and answers come back when the page is reloaded
    Harm: The reader finds two answers to one question, or words that they took back.
    Mend: Remove the replaced messages from the store, or mark them and leave them out of what you load. Saving the
      new list one message at a time, by id, removes nothing.

    Background:
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "March"

    @needs.regenerate
    Scenario: The page is reloaded after regenerating
      Given the model will answer "August"
      And the reader regenerates the answer
      When the reader reopens the conversation
      Then the reopened conversation reads:
        | who    | said          |
        | reader | Pick a city.  |
        | model  | Porto         |
        | reader | Pick a month. |
        | model  | August        |

    @needs.edit
    Scenario: The page is reloaded after an edit
      Given the model will answer "Madeira"
      And the reader changes the question "Pick a city." to "Pick an island."
      When the reader reopens the conversation
      Then the reopened conversation reads:
        | who    | said            |
        | reader | Pick an island. |
        | model  | Madeira         |

  @edition.3 @needs.edit @needs.regenerate @needs.store @severity.major
  Rule: An edit is not lost to a regenerate that arrives with it
    The regenerate is for an answer that the edit has taken out. It may be refused, or asked after the edit.

    Finding: A regenerate from another tab wipes out an edit
    Harm: The reader's new question is accepted and answered, and is gone when the page is reloaded.
    Mend: Refuse to replace a message that is no longer in the conversation. Check that in the same atomic step that
      cuts the conversation, and never save a client's copy over the server's.

    Scenario: One tab edits the first question, and another regenerates the last answer
      Given the reader has asked "Pick a city." and been told "Porto"
      And the reader has asked "Pick a month." and been told "March"
      And the model will answer "Madeira"
      When one tab changes "Pick a city." to "Pick an island.", and another regenerates the last answer
      And the reader reopens the conversation
      Then the reopened conversation still has the question "Pick an island."

  @needs.regenerate @needs.history @severity.major
  Rule: Asking the same thing again replaces nothing

    Finding: A question that repeats an earlier one is taken for a regenerate
    Harm: A reader who types "Another one." or "Yes." twice loses the answer in between.
    Mend: Tell a regenerate from a new question by the message's id, never by its text.

    Scenario: The reader types the same words twice
      Given the reader has asked "Name another city." and been told "Porto"
      And the model will answer "Lisbon"
      When the reader asks "Name another city."
      Then the model is sent this conversation:
        | who    | said               |
        | reader | Name another city. |
        | model  | Porto              |
        | reader | Name another city. |
