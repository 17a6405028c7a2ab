Feature: Limits
  Everything has a limit. Past one, the refusal is quick, names the limit, and loses nothing that was
  already accepted. The limits on time and on model calls are in the chapters on tools and provider trouble.

  @needs.contract @severity.minor
  Rule: A request that is too large or makes no sense is refused, with the reason

    Finding: A bad request is not refused with its reason
    Harm: A caller's mistake looks like a fault of the server, and a huge body can use up its memory.
    Mend: Count the body's bytes as they arrive, and reply 413 past 4 MiB. Validate it before starting
      anything, and reply 400 with the name of the field at fault.

    Scenario: A question over 4 MiB
      When the reader tries to ask a question of 5 MiB
      Then the request is refused with status 413

    Scenario Outline: A request with a mistake in it
      When the reader tries to send <request>
      Then the request is refused with status 400, mentioning "<cause>"

      Examples:
        | request                                 | cause      |
        | {}                                      | prompt     |
        | {"prompt": "Hi", "providerId": "acme"}  | providerId |
        | {"prompt": "Hi", "threadId": "../etc"}  | threadId   |
        | {"prompt": "Hi"                         | JSON       |

  @edition.2 @severity.major
  Rule: A broken request gets a reply, and harms nobody else

    Finding: A request that is not JSON hangs or stops the backend
    Harm: One bad client, or one upload that is cut short, ties up a connection or ends everyone's answers.
    Mend: Parse the body inside the handler's `try`, and reply 400 when that fails.

    Scenario: Half of a request arrives during someone's answer
      Given the model will answer "First come, first served"
      And the reader has asked "Am I first?" and seen as far as "First come,"
      When a question arrives with half of its JSON missing
      Then the finished answer reads "First come, first served"

  @needs.reference
  Rule: An answer that outgrows its limit ends in an error, and keeps what fitted

    Background:
      Given the limit on one item is 64 KiB
      And the limit on one provider frame is 128 KiB

    Scenario: The answer grows too long
      Given the model will write 100 KB
      When the reader asks "Write the long version."
      Then the turn ends in an error that mentions "65,536 bytes"
      And the finished answer is the beginning of what the model wrote
      And what is stored is what the reader saw

    Scenario: One frame from the provider is too large
      Given the model will write 200 KB in one piece
      When the reader asks "Write it all at once."
      Then the turn ends in an error that mentions "131,072 bytes"

  @needs.contract @needs.workspace @severity.major
  Rule: The model gets the head and tail of a long tool result, and the reader gets all of it

    Finding: A long tool result is not cut for the model alone
    Harm: One large result fills the model's context, or the reader is given only part of it.
    Mend: Cut the result where the model's request is built, to its head and tail within 64 KiB, with a mark
      between them. Stream and store the whole of it.

    Scenario: A tool returns a megabyte
      Given the workspace has a file "server.log" of 1 MB
      And the model will read the file "server.log"
      And the model will answer "The log looks healthy"
      When the reader asks "Check the log."
      Then the model is sent at most 64 KiB of it: the head and the tail, marked as cut
      And the tool returns the whole of "server.log"
      And what is stored is what the reader saw

  @needs.contract @severity.critical
  Rule: When a conversation outgrows 512 KiB, its oldest whole turns are left out

    Finding: A long conversation is not trimmed by whole turns
    Harm: Once it outgrows the model's context, every later question fails.
    Mend: Before each call, leave out the oldest turns until the rest fit in 512 KiB. Drop a turn whole, so
      that no tool result is parted from its call.

    Scenario: Three turns of 200 KB
      Given the conversation has 3 turns of 200 KB each
      When the conversation carries on
      Then the model is sent only the last 2 of those turns, whole

  @needs.reference
  Rule: A full backend turns new questions away, and still answers those it took

    Scenario: One turn is running, one is waiting, and a third arrives
      Given the limit on turns running at once is 1
      And the limit on turns waiting is 1
      And the model will answer "First come, first served"
      And the reader has asked "Am I first?" and seen as far as "First come,"
      And the model will answer "You are second"
      And someone else asks "Am I next?"
      When the reader tries to send {"prompt": "Is there room for me?"}
      Then the request is refused with status 429, mentioning "limit of 1"
      And the answer to "Am I first?" reads "First come, first served"
      And the answer to "Am I next?" reads "You are second"
