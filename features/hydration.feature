@needs.contract @severity.major
Feature: Hydration
  Hydrating is turning a stream of events back into a turn, which turnspec's client library does for an
  app. Here the library reads a real turn through a faulty network.

  Finding: The client library cannot rebuild a turn from the backend's stream
  Harm: On a poor network, an app shows the wrong words or an error where it could have recovered.
  Mend: Give every event of a turn an `event_id` of its own, start each item before its deltas, and make its
    final text equal to them. On a resume, send exactly the events after `Last-Event-ID`.

  Background:
    Given the model will answer "High tide is at six"
    And the reader asks "When is high tide?" and reads it word by word

  Rule: Harmless noise makes no difference

    Scenario Outline: The network adds something
      When the client library reads the turn, and <fault>
      Then the library gives the answer "High tide is at six"

      Examples:
        | fault                                    |
        | every event arrives twice                |
        | an event of an unknown kind arrives      |
        | the events have fields it has never seen |

  Rule: The library resumes by itself

    Scenario Outline: The connection is lost
      When the client library reads the turn, and <fault>
      Then the library gives the answer "High tide is at six"

      Examples:
        | fault                                        |
        | the connection drops                         |
        | the connection drops inside an event         |
        | the connection drops again during the resume |

  Rule: A stream that cannot be trusted is reported, with the answer as far as it was sound

    Scenario Outline: Something goes wrong after the second word
      When the client library reads the turn, and <fault>
      Then the library reports <error>, with the answer so far "High tide"

      Examples:
        | fault                                  | error              |
        | an event is not JSON                   | a malformed event  |
        | an event lacks a required field        | a schema violation |
        | a word arrives before its answer began | a schema violation |
        | the stream goes quiet for good         | a timeout          |

    Scenario: Two words arrive in the wrong order
      When the client library reads the turn, and two words change places
      Then the library reports a schema violation, with the answer so far "High tide at"
