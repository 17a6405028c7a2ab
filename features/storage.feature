Feature: Storage
  The log holds a turn for an hour, and the store holds it for good. The reference pipeline stores its turns
  in SQLite, or in Convex when it is given a deployment. The top of the report says which.

  @needs.store @severity.critical
  Rule: A turn is stored whole, however large it is

    Finding: A large turn is not stored whole
    Harm: After a reload the turn is missing, or part of it is.
    Mend: Split a value that is larger than the database's limit across several rows, and join them on
      reading. Mark the turn as stored only when all of them are written.

    @needs.workspace
    Scenario: A tool's result is larger than a database's largest document
      Given the workspace has a file "ledger.csv" of 1,100 KB
      And the model will read the file "ledger.csv"
      And the model will answer "The books balance"
      When the reader asks "Do the books balance?"
      Then the finished answer reads "The books balance"
      And what is stored is what the reader saw

  @needs.store @needs.history @severity.critical
  Rule: The store alone is enough to carry a conversation on

    Finding: After a restart, the model has forgotten the conversation
    Harm: The reader still sees the earlier turns, and gets answers that ignore them.
    Mend: Build the model's history from the store. A copy in memory is only a cache.

    @needs.restart @suggests.restart @edition.2
    Scenario: The reader asks another question after a deploy
      Given the reader has asked "Do the books balance?" and been told "To the penny"
      And what is stored is what the reader saw
      When the whole backend is killed and started again
      And the conversation carries on
      Then the model is sent this conversation:
        | who    | said                  |
        | reader | Do the books balance? |
        | model  | To the penny          |
        | reader | Go on.                |

    @needs.reference
    Scenario: The reader comes back the next day with another question
      Given the reader has asked "Do the books balance?" and been told "To the penny"
      And the turn's log expires
      When the conversation carries on
      Then the model is sent this conversation:
        | who    | said                  |
        | reader | Do the books balance? |
        | model  | To the penny          |
        | reader | Go on.                |

  @needs.reference
  Rule: Someone who looks in the database finds the turn that the reader saw

    Scenario: A turn is read straight from SQLite or Convex
      Given the workspace has a file "ledger.csv" of 5 KB
      And the model will think "The ledger will say"
      And the model will read the file "ledger.csv"
      And the model will answer "The books balance"
      When the reader asks "Do the books balance?"
      Then the database holds what the reader saw, with a preview of each long tool result

  @needs.reference
  Rule: A store that a newer release has written to is refused, not misread

    Scenario: An upgrade is rolled back
      Given a newer release has written to the store
      When an operator starts a server
      Then it refuses to start, mentioning "upgrade turnspec"
      And the health check fails, mentioning "upgrade turnspec"
