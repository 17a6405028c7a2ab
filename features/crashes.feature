Feature: Crashes
  These are real signals to real processes. The server talks to readers, a worker talks to the model, Redis
  holds the log, and the store holds finished turns. A worker holds each turn on a ten-second lease; the
  scenarios wind that clock forward instead of waiting for it.

  @needs.restart @suggests.restart @severity.critical
  Rule: A restart forgets nothing and leaves nothing open

    Finding: A restart loses a finished turn
    Harm: After a deploy or a crash, answers that readers had been given are gone.
    Mend: Save each turn to a database or a file, not to memory, and wait for the write before sending the
      ending.

    @needs.store
    Scenario: The whole backend is killed after a turn
      Given the reader has asked "Where is my parcel?" and been told "It left the depot this morning"
      And what is stored is what the reader saw
      When the whole backend is killed and started again
      Then the stored answer reads "It left the depot this morning"

    @needs.resume @suggests.durable-streams @edition.2 @severity.major
    Scenario: The reader looks for an answer that died with the backend
      Finding: After a restart, an answer that was under way never ends
      Harm: The reader who comes back gets an error from the server or a spinner, each time the conversation
        is opened.
      Mend: The conversation still points to a stream whose process is gone. At start-up, or when resuming it
        fails, clear that pointer and mark the turn as failed. Then reply with an error event, or with 204.

      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the whole backend is killed and started again
      Then the reader who comes back is not left waiting

    @needs.store @edition.2
    Scenario: The reader gives up on an answer that died with the backend, and asks again
      Finding: A crash during an answer blocks its conversation
      Harm: The dead turn still counts as running, so every later question is refused or waits for ever.
      Mend: Give the mark that a turn is running an expiry, which its process renews. Or clear those marks at
        start-up.

      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the whole backend is killed and started again
      And the reader gives up on that answer
      And the conversation carries on
      Then the finished answer reads "Gladly."

    @needs.resume @needs.partial-answers @suggests.durable-streams @severity.critical
    Scenario: The whole backend is killed during an answer
      Finding: A restart loses the answer that was under way
      Harm: After a deploy or a crash, the words that the reader had seen are gone, and their turn never ends.
      Mend: Write each event to Redis or the database as it is sent, not only to the process's memory. When a
        reader resumes a turn whose process is gone, send those events and then an error event, and store the
        turn as failed.

      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the whole backend is killed and started again
      And the reader comes back
      Then the turn ends in an error
      And the finished answer reads "It left"

  @needs.reference
  Rule: Losing a server does not disturb the answer

    Scenario: The server is killed during an answer
      Given a second server is running
      And the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the server is killed
      And the reader comes back
      Then the finished answer reads "It left the depot this morning"
      And every event reached the reader exactly once

  @needs.reference
  Rule: When a worker dies, its turn still ends and the conversation goes on

    Scenario: The worker dies before it takes the turn
      Given the worker is frozen
      And the model will answer "It left the depot this morning"
      And the reader asks "Where is my parcel?"
      When the worker is killed
      And another worker takes over
      Then the finished answer reads "It left the depot this morning"

    Scenario: The worker dies during the answer
      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the worker is killed
      And another worker takes over
      Then the turn ends in an error that mentions "worker"
      And the finished answer reads "It left"
      And what is stored is what the reader saw
      When the conversation carries on
      Then the turn is completed

    Scenario: The worker dies while a tool is running
      Given the model will call "wait" with {}
      And the reader has asked "Where is my parcel?" and the tool is running
      When the worker is killed
      And another worker takes over
      Then the turn ends in an error that mentions "worker"
      And the tool was started only once
      When the conversation carries on
      Then the turn is completed

    Scenario: The worker dies between finishing the answer and storing it
      Given the store is down
      And the reader has asked "Where is my parcel?" and been told "It left the depot this morning"
      When the worker is killed
      And the store comes back
      And another worker takes over
      Then what is stored is what the reader saw

  @needs.reference
  Rule: Nothing follows an ending

    Scenario: A frozen worker wakes after its turn was given up for lost
      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      And the worker is frozen
      And the model finishes
      And another worker takes over
      And the turn ends in an error
      When the frozen worker wakes
      Then the turn has one ending, and nothing follows it
      And the stored answer reads "It left"

  @needs.reference
  Rule: An outage of Redis or the store delays a turn and loses none of it

    Scenario: Redis is killed during an answer
      Given Redis keeps its data on disk
      And the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When Redis is killed
      And the model finishes
      And the worker has tried to log the rest and failed
      And Redis comes back
      Then the finished answer reads "It left the depot this morning"
      And every event reached the reader exactly once
      And what is stored is what the reader saw

    Scenario: The store is down when an answer finishes
      Given the store is down
      And the reader has asked "Where is my parcel?" and been told "It left the depot this morning"
      And the worker has tried to store it and failed
      Then the turn is not yet reported as stored
      When the store comes back
      Then what is stored is what the reader saw

  @needs.reference
  Rule: A worker that is asked to shut down finishes its answers first

    Scenario: A deploy begins during an answer
      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the worker is asked to shut down
      And the model finishes
      Then the finished answer reads "It left the depot this morning"
      And the worker exits cleanly
      And what is stored is what the reader saw

  @needs.reference
  Rule: One poisoned turn blocks no other

    Scenario: A turn kills the worker that runs it
      Given the model will call "crash" with {}
      And the reader has asked "Open this parcel." and the tool is running
      When another worker takes over
      Then the turn ends in an error that mentions "worker"
      And the tool was started only once
      When the conversation carries on
      Then the turn is completed

    Scenario: A turn's log is damaged
      Given the model will answer "It left the depot this morning"
      And the reader has asked "Where is my parcel?" and seen as far as "It left"
      When the turn's log is damaged
      And the conversation carries on
      Then the turn is completed
      And the stored answer reads "Gladly."

  @needs.reference
  Rule: The health check tells the truth

    Scenario: Redis is down
      Given Redis keeps its data on disk
      When Redis is killed
      Then the health check fails, mentioning "Redis"
      When Redis comes back
      Then the health check passes

    Scenario: The store is down
      When the store is down
      Then the health check fails, mentioning "store"
      When the store comes back
      Then the health check passes

    Scenario: No worker is left
      When the worker is killed
      Then the health check fails, mentioning "worker"
      When another worker takes over
      Then the health check passes

  @needs.reference
  Rule: Servers and workers are interchangeable

    Scenario: Two servers and two workers share one conversation
      Given a second server is running
      And a second worker is running
      And the reader has asked "Where is my parcel?" and been told "At the depot"
      When the other server and the other worker take the next turn
      And the reader has asked "Which depot?" and been told "Leeds"
      And the other server and the other worker take the next turn
      And the conversation carries on
      Then the model is sent this conversation:
        | who    | said                |
        | reader | Where is my parcel? |
        | model  | At the depot        |
        | reader | Which depot?        |
        | model  | Leeds               |
        | reader | Go on.              |
