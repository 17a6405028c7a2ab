@edition.2 @needs.proxy
Feature: Behind a proxy
  In production something stands between the reader and the backend: nginx, a load balancer or a CDN. It hangs
  up on a quiet connection, often after a minute, and it gathers small pieces into large ones. Neither happens
  on a developer's laptop.

  Background:
    Given a proxy in front hangs up on quiet connections

  @severity.major
  Rule: The line never goes quiet for as long as the proxy allows

    Finding: Nothing keeps the connection alive while the answer is quiet
    Harm: A slow model or tool ends in a 504 or a broken stream, though the turn itself was going well.
    Mend: Send the headers at once. Then write a comment line, `: keep-alive`, on a repeating timer for as long
      as the stream is open, on resumed streams too. Flush it through any compression.

    Scenario: The model is slow to begin
      Given the model will answer "The ferry sails at dawn"
      And the reader has asked "When is the ferry?" and the model has yet to begin
      When nothing happens for a long time
      Then the proxy has no cause to hang up

    Scenario: The model pauses in the middle of a sentence
      Given the model will answer "The ferry sails at dawn"
      And the reader has asked "When is the ferry?" and seen as far as "The ferry"
      When nothing happens for a long time
      Then the proxy has no cause to hang up

    @needs.served-tools
    Scenario: A tool takes its time
      Given the model will use a slow tool
      And the model will answer "The ferry sails at dawn"
      And the reader has asked "When is the ferry?" and the tool is running
      When nothing happens for a long time
      Then the proxy has no cause to hang up

    @needs.resume
    Scenario: The reader comes back during a pause
      Given the model will answer "The ferry sails at dawn"
      And the reader has asked "When is the ferry?" and seen as far as "The ferry"
      And the connection drops and comes back
      When nothing happens for a long time
      Then the proxy has no cause to hang up

  @suggests.unbuffered @severity.major
  Rule: The proxy is told to pass each word on at once

    Finding: The stream does not turn a proxy's buffering off
    Harm: Behind nginx with its default settings, the reader stares at nothing and then gets the answer in lumps.
    Mend: Send the header `X-Accel-Buffering: no` with every stream, resumed ones included.

    Scenario: An answer begins
      Given the model will answer "The ferry sails at dawn"
      When the reader has asked "When is the ferry?" and seen as far as "The ferry"
      Then the stream asks not to be buffered

    @needs.resume
    Scenario: An answer is picked up again
      Given the model will answer "The ferry sails at dawn"
      And the reader has asked "When is the ferry?" and seen as far as "The ferry"
      When the connection drops and comes back
      Then the stream asks not to be buffered
