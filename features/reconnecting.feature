Feature: Reconnecting
  Phones go through tunnels and laptops close. However a reader comes and goes, it ends up with the answer
  that the model gave.

  @severity.major
  Rule: Words reach the reader while the model is still writing

    Finding: The answer is held back until the model has finished
    Harm: The reader stares at an empty screen for as long as the whole answer takes.
    Mend: Call the provider with `stream: true`, and write and flush each delta as it arrives. Take the
      streaming route out of any compression or middleware that gathers the whole body.

    Scenario: The first words are shown before the last are written
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When the model finishes
      Then the finished answer reads "The train leaves at nine"

    @needs.reference
    Scenario: The line is kept open while the model is quiet
      Given the limit on a quiet stream is 0.1 seconds
      And the model will answer "The train leaves at nine"
      When the reader has asked "When is the train?" and seen as far as "The train"
      Then the reader gets a sign of life

  @needs.resume @severity.major
  Rule: A dropped connection loses nothing and repeats nothing

    Finding: A dropped connection loses or repeats words
    Harm: A reader whose signal dips, or who reloads, is left with part of the answer or with some of it
      twice.
    Mend: Run the turn apart from the request that began it, and append each event to a log before sending
      it. On a resume, send the log from the reader's last event id, or from the start if your protocol has
      none, and then follow it live with no gap between the two.

    Scenario: The reader loses signal halfway through an answer
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When the connection drops and comes back
      Then the finished answer reads "The train leaves at nine"
      And every event reached the reader exactly once

    @needs.reasoning
    Scenario: The reader loses signal while the model is thinking
      Given the model will think "It is Sunday, so trains are hourly"
      And the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "It is Sunday,"
      When the connection drops and comes back
      Then the thinking reads "It is Sunday, so trains are hourly"
      And the finished answer reads "The train leaves at nine"

    Scenario: The signal comes and goes
      Given the model will answer "The train leaves at nine from platform four"
      When the reader asks "When is the train?" and loses the connection after every word
      Then the finished answer reads "The train leaves at nine from platform four"
      And every event reached the reader exactly once

    @needs.cursors @needs.tools @needs.reasoning
    Scenario: Any event will do as the place to pick up from
      Given the model will think "The timetable will say"
      And the model will use a tool
      And the model will answer "The train leaves at nine"
      When the reader asks "When is the train?" and reads it word by word
      Then resuming after any one of its events gives exactly the rest

  @needs.resume @severity.major
  Rule: Everyone who watches a turn sees the same turn

    Finding: A second reader of a turn sees a different one
    Harm: A second tab or device shows an answer with its beginning missing, or takes words away from the
      first.
    Mend: Give every reader a position of its own in the turn's log, in place of one queue that they share.
      Keep the whole log while the turn runs, not only its latest events, and send a newcomer all of it.

    Scenario: Others join halfway through
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When 3 more readers join
      Then every reader ends up with the same turn

    @needs.tools
    Scenario: Others join a very long turn near its end
      Given the model will use a tool 520 times at once
      And the model will answer "I have checked every timetable"
      And the reader has asked "Check every timetable." and seen as far as "I have checked"
      When 2 more readers join
      Then every reader ends up with the same turn
      And each of them got more than 2,000 events

  @needs.replay @severity.major
  Rule: A turn that is over can still be read, and its stream ends

    Finding: A reader who comes back after the ending is left waiting
    Harm: Someone who was away when the answer finished never sees the rest, and the spinner never stops.
    Mend: Keep a turn's log for a while after it ends, or rebuild its events from the store. Send what the
      reader missed, with the ending, and close the stream. If it has seen the ending already, reply 204.

    Scenario: The answer is finished while the reader is away
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When the reader leaves
      And the model finishes
      And the reader comes back
      Then the finished answer reads "The train leaves at nine"
      And the stream is closed

    @needs.contract
    Scenario: The reader comes back having already seen the ending
      Given the reader has asked "When is the train?" and been told "The train leaves at nine"
      When the reader tries to resume after the ending
      Then the backend replies that there is nothing more

  @needs.reference
  Rule: A turn outlives its log
    The word-by-word log is kept for an hour after a turn is stored. From then on the store answers.

    Scenario: Someone opens an old turn
      Given the model will think "The timetable will say"
      And the model will use a tool
      And the model will answer "The train leaves at nine"
      And the reader asks "When is the train?"
      When the turn's log expires
      And 2 more readers join
      Then every reader ends up with the same turn
      And what is stored is what the reader saw
      And resuming after any one of its events gives exactly the rest

    Scenario: The reader comes back the next day with half an answer
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When the reader leaves
      And the model finishes
      And the turn's log expires
      And the reader comes back
      Then the finished answer reads "The train leaves at nine"

  @severity.minor
  Rule: A reader who asks for what does not exist is told so at once

    Finding: A request for a turn or an event that does not exist is not refused
    Harm: A client with a stale link waits for ever, or takes part of an answer for all of it.
    Mend: Look the turn and the cursor up before sending any header. Reply 404 for an unknown turn, and 400
      for a cursor that is malformed or past the end, quoting the value.

    @needs.contract
    Scenario Outline: Resuming from a place that the turn never had
      Given the reader has asked "When is the train?" and been told "The train leaves at nine"
      When the reader tries to resume after event "<event>"
      Then the request is refused with status 400, mentioning "<event>"

      Examples:
        | event  |
        | 999999 |
        | banana |

    @needs.resume @edition.2
    Scenario: Rejoining a conversation that never began
      Finding: A request to resume, with nothing to resume, fails or hangs
      Harm: An app asks to resume each time a page loads, so a new or finished conversation shows an error or a
        spinner.
      Mend: Look the conversation and its running turn up first. With neither, reply 204 or 404 at once.

      When the reader tries to rejoin a conversation that never began
      Then the backend replies without an error of its own

    @needs.resume @edition.2
    Scenario: Rejoining a turn that is over
      Finding: A request to resume, with nothing to resume, fails or hangs
      Harm: An app asks to resume each time a page loads, so a new or finished conversation shows an error or a
        spinner.
      Mend: Look the conversation and its running turn up first. With neither, reply 204 or 404 at once.

      Given the reader has asked "When is the train?" and been told "The train leaves at nine"
      Then the reader who comes back is not left waiting

    @needs.contract
    Scenario: Watching a turn that was never asked
      When the reader tries to watch a turn called "00000000-0000-4000-8000-000000000000"
      Then the request is refused with status 404, mentioning "00000000-0000-4000-8000-000000000000"

  @needs.reference
  Rule: A stalled reader slows nobody, and costs little

    Scenario: Thirty readers stop reading during a 16 MB turn
      Given the workspace has a file "atlas.txt" of 200 KB
      And the model will say "Let me look"
      And the model will read the file "atlas.txt" 80 times at once
      And the model will answer "The atlas is complete"
      And the reader has asked "Check the atlas." and seen as far as "Let me"
      When 30 more readers join and then stop reading
      Then the turn is completed
      And the server's memory has grown by less than 100 MB

  @needs.contract @needs.browser @severity.major
  Rule: A browser needs no library

    Finding: A browser's EventSource cannot follow the stream
    Harm: A plain web page shows words twice after a dropped connection, or reconnects for ever once the
      answer is over.
    Mend: Send an `id:` line with every event, resume from the `Last-Event-ID` header, and reply 204 when that
      id is the turn's ending: nothing else stops an EventSource.

    Scenario: The browser's own EventSource resumes, and then stops
      Given the model will answer "The train leaves at nine"
      And the reader has asked "When is the train?" and seen as far as "The train"
      When a browser watches the turn and loses its connection once
      Then the browser shows "The train leaves at nine" and has stopped reconnecting
