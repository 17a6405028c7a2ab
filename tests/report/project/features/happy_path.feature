Feature: An ordinary turn
  A person asks, and the answer streams back
  as the model writes it.

  These promises hold on every `submit`:
  - nothing is lost
  - nothing is repeated

  Background:
    Given a backend

  Rule: The reader sees what the model said
    Word for word, and in order.

    @TC-HP-01
    Scenario: A short answer
      When the model answers "The train leaves at nine"
      Then the answer reads "The train leaves at nine"

    Scenario: A second turn
      When the model speaks before and after a tool, in two turns

    @TC-HP-02 @needs.resume
    Scenario Outline: An answer in another language
      When the model answers "<answer>"
      Then the answer reads "<answer>"

      Examples: Greetings
        | language | answer         |
        | French   | Bonjour à tous |
        | Welsh    | Bore da i chi  |
