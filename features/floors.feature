@edition.3
Feature: Floors
  A claim widens a promise, and never waives a harm. These promises hold for a backend that lacks a capability,
  and list the outcomes that are sound. The floors for stopping, leaving and two questions at once are in
  Every moment.

  @needs.tools @needs.history @severity.minor
  Rule: A turn that used a tool is sent whole, or left out whole

    Finding: The model is sent its claim to have used a tool, without the call
    Harm: The model sees itself say "I have done it" with no call behind that, and learns to say so without
      doing it. It cannot tell what the tool found, either.
    Mend: Keep each call and its result in the history, even cut short or retold as text. To save room, leave out
      the oldest turns whole.

    Scenario: A later turn follows one that used a tool
      Given the model will use a tool
      And the model will answer "I have seen to it"
      And the reader asks "Please see to my order."
      When the conversation carries on
      Then the turn with the tool is sent whole, or left out whole

  @severity.major
  Rule: What a backend cannot cope with, the reader is told of

    Finding: A turn that the backend cannot cope with hangs, or is lost without a word
    Harm: The reader waits for ever, or is shown an answer that is empty or is gone after a reload.
    Mend: A backend need not retry, trim, queue or keep every character. Where it gives up, end the stream with
      an error event. Save an answer before sending its ending, so that a failed save can be told.

    Scenario: The provider turns a call away, which the backend may or may not try again
      Given the provider will turn one call away with status 429
      And the model will answer "It will stay dry"
      When the reader asks "Will it rain?"
      Then each question is answered and kept, or its reader is told why not

    Scenario: The provider says that the question is too long, which the backend may have no way to trim
      Given the provider will turn every call away with status 400, saying "The prompt is too long"
      When the reader asks "Will it rain?"
      Then each question is answered and kept, or its reader is told why not

    @alone
    Scenario: More people ask than it may be able to serve
      When 12 people ask at once, which may be too many
      Then each question is answered and kept, or its reader is told why not

    Scenario: The answer holds a character that the store may refuse
      Given the model will answer "before\u0000after"
      When the reader asks "What is in the file?"
      Then each question is answered and kept, or its reader is told why not

    Scenario: The model runs out of tokens, which the backend may have no word for
      Given the model will begin "Expect rain" and then reach its token limit
      When the reader asks "Will it rain?"
      Then the turn ends truthfully, and what it has shown is kept

  @needs.history @severity.major
  Rule: A backend that drops a broken answer drops nothing else

    Finding: An answer that broke off takes the finished ones with it
    Harm: After one failure, the model has forgotten the conversation.
    Mend: On a failure, take out only what that turn added. Do not clear or replace the conversation.

    Scenario: An answer breaks off after one that was finished
      Given the reader has asked "Pick a month." and been told "May is the driest"
      And the last turn broke off in the answer
      When the conversation carries on
      Then the model is sent "May is the driest"
