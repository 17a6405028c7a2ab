Feature: When things go wrong

  Rule: A dropped connection repeats nothing

    Scenario: A word is repeated
      When the model answers "The train train leaves at ten"
      Then the answer reads "The train leaves at nine"
      And the store holds the turn

    Scenario Outline: Some rows fail
      When the model answers "<said>"
      Then the answer reads "one two"

      Examples:
        | said      |
        | one two   |
        | one three |

  Rule: Stopping is immediate

    @known
    Scenario: A known fault
      When the model answers "It kept going"
      Then the answer reads "It"

  Rule: A crash loses nothing

    @needs.processes
    Scenario: A worker is killed
      When the model answers "Still here"

  Rule: Every turn is stored

    Scenario: The store cannot be seen
      When the model answers "Noted"
      Then the store holds the turn

  Rule: The checks themselves work

    @error
    Scenario: A sentence is misspelt
      When the modle answers "Hello"

    @error @bad_hook
    Scenario: A hook fails
      When the model answers "Hello"

  Rule: Text stays text

    Scenario: The model writes markup
      When the model answers with markup and a key
      Then the answer reads "something harmless"
