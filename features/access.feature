@needs.reference
Feature: Access
  A backend spends its owner's money and reads its owner's files, so it is closed until it is opened on
  purpose.

  Rule: Without a key, only this machine can connect

    Scenario: The server is started with no options
      When an operator starts a server
      Then it listens on this machine only

    Scenario: The server is told to listen to the network, with no key
      When an operator starts a server on the address "192.0.2.1"
      Then it refuses to start, mentioning "TURNSPEC_API_KEY"

  Rule: Without a key, a web page cannot drive the server

    Scenario: A page on another site sends a question
      When a page on "https://evil.example" tries to ask a question
      Then the request is refused with status 403, mentioning "https://evil.example"

    Scenario: A page points its own site's name at this machine
      When a request addressed to "evil.example" tries to ask a question
      Then the request is refused with status 403, mentioning "evil.example"

  Rule: An operator can let chosen sites in

    Background:
      Given pages on "https://app.example" are allowed

    Scenario: A page on the chosen site
      When a page on "https://app.example" tries to list the conversations
      Then the page may read the reply

    Scenario: A page on any other site
      When a page on "https://evil.example" tries to list the conversations
      Then the request is refused with status 403

  Rule: With a key, every route but the health check needs it

    Background:
      Given the server has an API key
      And the reader has asked "What is my balance?" and been told "Twelve pounds"

    Scenario Outline: A stranger tries every route
      Then every route refuses a stranger with <credentials>
      And the health check passes

      Examples:
        | credentials   |
        | no key        |
        | the wrong key |

  Rule: A stream's link opens that stream, and nothing else
    A browser's EventSource cannot send a key, so the link carries a token of its own.

    Background:
      Given the server has an API key
      And the reader has asked "What is my balance?" and been told "Twelve pounds"

    Scenario: The link is opened without the key
      Then the turn's link alone shows "Twelve pounds"

    Scenario: The link's token is tried on another turn
      Given the model will answer "A million pounds"
      And someone else asks "And what is mine?"
      Then every route refuses a stranger with the token of the first turn

    @edition.3
    Scenario: A deleted turn's id is used again
      Given the reader deletes the conversation
      And the model will answer "A million pounds"
      And someone else asks "And what is mine?" under the first turn's id
      When the first turn's link is opened
      Then the request is refused with status 404
