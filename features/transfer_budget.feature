Feature: Transfer budget
  A coding agent's conversation holds megabytes of tool output, and a phone should not have to download it
  to show what was said. A phone asks for the summary view, with gzip.

  A heavy turn has five tool results of 1,000 bytes, one of 900,000, and an answer of 4,096 characters. The
  heavier turn has twenty small results, one of 1,100,000 bytes, a diff over eight files, and such an answer.

  @needs.contract @needs.workspace @severity.minor
  Rule: A heavy conversation is light to open and to watch
    Bytes are counted at the phone's socket, headers included.

    Finding: A conversation with large tool results is heavy to open
    Harm: A phone downloads megabytes of tool output to show a few sentences.
    Mend: In the summary view, send a short preview and the size of each tool result in place of its output,
      in pages and in streams alike. Compress the reply when the caller accepts gzip.

    Scenario Outline: A phone opens 9 MB of conversation, and watches the next turn
      Given the reader chooses the model "<model>"
      And the conversation has 10 heavy turns
      When a phone opens the conversation
      And the phone watches a heavier turn
      Then these stay within budget:
        | measure                       | at most      |
        | Opening the conversation      | 7,500 bytes  |
        | Watching the turn             | 8,000 bytes  |
        | Watching the turn, decoded    | 68,000 bytes |
        | Opening and watching together | 11,000 bytes |
      And the phone has every answer in full, and a preview of every tool result
      And every tool result can be fetched whole, byte for byte

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @needs.contract @needs.workspace @severity.major
  Rule: What a summary leaves out is one request away

    Finding: What a summary left out cannot be fetched
    Harm: The reader opens a tool result, and gets nothing or only its preview.
    Mend: Keep each item whole under its id, and serve it from the item's own route, as `docs/protocol.md`
      describes.

    Scenario Outline: The reader unfolds a tool result while the answer is still coming
      Given the reader chooses the model "<model>"
      And the workspace has a file "build.log" of 100 KB
      And the model will read the file "build.log"
      And the model will answer "The build is green"
      When the reader has asked "Did it build?" and seen as far as "The build"
      Then the client gets a preview of "build.log", and the whole of it on demand

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @severity.major
  Rule: Compression holds no word back

    Finding: Compression holds the answer back
    Harm: With gzip on, the reader sees nothing until a buffer fills or the turn ends.
    Mend: Flush the compressor after every event, with `Z_SYNC_FLUSH`, or do not compress `text/event-stream`.

    Scenario Outline: Each word arrives before the model says the next
      Given the backend compresses its streams
      And the reader chooses the model "<model>"
      And the model will answer "Small words travel just as fast"
      When the reader asks "Does squeezing slow you down?" and reads it word by word
      Then the stream was compressed
      And the finished answer reads "Small words travel just as fast"

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @needs.reference
  Rule: The backend does not read the tool results that nobody asked for
    The kernel counts what the backend's processes read, from Redis, the store and everywhere else. To carry
    a conversation on, they must read the 512 KiB of it that the model is sent.

    Scenario Outline: 9 MB of conversation is opened and carried on
      Given the reader chooses the model "<model>"
      And the conversation has 10 heavy turns
      And the model will answer "Nothing is left to do"
      When a phone opens the conversation
      And the phone asks "What is left?"
      Then these stay within budget:
        | measure                            | at most |
        | Read by the backend to open it     | 300 KB  |
        | Read by the backend to carry it on | 1 MB    |

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |
