Feature: Awkward text and size
  Text is text, whatever it looks like, however the network splits it, and however much of it there is.

  @severity.major
  Rule: Any text arrives unchanged, wherever it is split
    In the table, a backslash begins an escape, as in JSON: \n is a new line, and \u2028 a line separator.

    Finding: Some characters are garbled or lost on the way
    Harm: Accents, emoji or line breaks are damaged, and an answer that quotes a stream can end the real one.
    Mend: Decode the provider's bytes with one incremental UTF-8 decoder, and split its lines only at CR and
      LF. Send text as a JSON string, never raw after `data:`. Check that the store takes a null character.

    Scenario Outline: The provider's stream arrives a few bytes at a time
      Given the model will answer "<text>"
      And it will be split inside its characters
      When the reader asks "Repeat after me: <text>"
      Then the finished answer reads "<text>"
      And the model is sent the question unchanged
      And what is stored is what the reader saw

      Examples:
        | kind                 | text                                       |
        | accents              | Crème brûlée, e\u0301 and ß                |
        | Chinese and Arabic   | 潮汐表 جدول المد                           |
        | emoji                | 👩‍👩‍👧 🇵🇹 🌊                                    |
        | line endings         | one\ntwo\r\nthree\u2028four\u0085five      |
        | a stream's own words | x\n\ndata: [DONE]\n\nevent: error\nid: 9   |
        | markup               | </script><img src=x onerror=alert(1)> & co |

      @suggests.null-characters
      Examples: What PostgreSQL cannot store
        | kind               | text                                   |
        | control characters | null \u0000 and escape \u001b[31m here |

    @edition.3
    Scenario: The answer is JSON, which may be shown as a card
      Given the model will answer:
        """
        {"order": "A1001", "note": "It ships on Monday"}
        """
      When the reader asks "Where is my order?"
      Then the turn is completed
      And the reader is shown an answer or an error

  @severity.major
  Rule: A long answer arrives whole

    Finding: A long answer is cut short, or never ends
    Harm: The reader loses the end of a long answer, or finds less of it after a reload.
    Mend: Raise the limits on a line, a message and a stored field along the way, or split the text across
      them. Append each delta, and do not copy or save the whole answer for every one.

    Scenario: An answer of more than a megabyte
      Given the model will write 1,200 KB
      When the reader asks "Write the long version."
      Then the finished answer is everything that the model wrote
      And what is stored is what the reader saw

    Scenario: An answer in ten thousand pieces
      Given the model will write 10,000 words, one at a time
      When the reader asks "Count to ten thousand."
      Then the finished answer is everything that the model wrote
      And what is stored is what the reader saw

  @needs.crowds @severity.major
  Rule: A crowd is served all at once, and nobody gets another's words

    Finding: Fifty turns at once are not all served
    Harm: At a busy moment some people wait for other people's answers to end, or are shown their words.
    Mend: Look for a pool smaller than the crowd: threads, connections to the provider, or Redis and database
      connections that are held for a whole stream. Keep each turn's state out of shared variables.

    Scenario: Fifty people are all halfway through an answer
      Given 50 people are each halfway through an answer of their own
      When the model finishes
      Then each of them gets their own answer
      And what is stored is what the reader saw

  @edition.2 @severity.major
  Rule: No cut falls inside a character, in whichever unit a language counts text
    An emoji is one character to Python, two units to JavaScript, and four bytes to Go. Of two texts that
    differ by one letter at the start, any cut among the emoji falls inside a character in at least one.

    Finding: Text is cut in the middle of a character
    Harm: The reader sees broken symbols, or the provider refuses this request and every later one.
    Mend: Cut between code points wherever text is shortened or split: titles, history, tool results, stored
      pieces. In JavaScript, use `Array.from(text)`, or call `toWellFormed()` on what is left.

    Scenario Outline: A question and its answer are full of emoji
      Given the model will answer "<opening>" followed by 20,000 emoji
      When the reader asks "Draw <opening>" followed by 400 emoji
      Then the finished answer is everything that the model wrote
      And the model is sent the question unchanged
      When the conversation carries on
      Then the turn is completed
      And the model is never sent half a character
      And what is stored is what the reader saw

      Examples:
        | opening |
        | Wave    |
        | Waves   |

    @needs.workspace
    Scenario Outline: A tool's result is full of emoji, and long enough to be shortened
      Given the workspace has a file "sea.txt" that holds "<opening>" followed by 50,000 emoji
      And the model will read the file "sea.txt"
      And the model will answer "It is all water"
      When the reader asks "What is in the sea?"
      Then the finished answer reads "It is all water"
      And the model is never sent half a character

      Examples:
        | opening |
        | Wave    |
        | Waves   |

    @needs.resume
    Scenario: The connection drops after every emoji
      Given the model will answer "🌊 Surf 🏄🏄 at 𠮷田 beach 👩‍👩‍👧 today"
      When the reader asks "Where shall we go?" and loses the connection after every word
      Then the finished answer reads "🌊 Surf 🏄🏄 at 𠮷田 beach 👩‍👩‍👧 today"

    @severity.minor
    Scenario: The provider sends an emoji in two halves
      Finding: An emoji that arrives in two deltas breaks the answer
      Harm: Behind a gateway that cuts text by UTF-16 units, an emoji ends the turn or turns into two wrong symbols.
      Mend: When a delta ends in a high surrogate, hold that back and join it to the next delta before
        encoding or storing the text.

      Given the model will answer "Surf 🌊 at 𠮷田" in pieces of half an emoji
      When the reader asks "Where shall we go?"
      Then the finished answer reads "Surf 🌊 at 𠮷田"
      When the conversation carries on
      Then the turn is completed
      And the model is never sent half a character
      And what is stored is what the reader saw
