Feature: Tools
  A model acts through tools, and it calls them badly at times. Whatever happens, the reader sees it, the
  model is told, and the turn goes on.

  @needs.tools @severity.major
  Rule: Every call gets its own result

    Finding: Some of the calls that the model makes at once get no result
    Harm: The model answers from part of what it asked for, or its provider refuses the next request.
    Mend: Gather each call's arguments under its own index or id, run them all, and send one result for each
      call id. Anthropic wants all of the results in the one user message that follows.

    Scenario Outline: The model makes three calls at once
      Given the reader chooses the model "<model>"
      And the model will use a tool 3 times at once
      And the model will answer "All three agree"
      When the reader asks "Check three times."
      Then the reader sees 3 tool calls, each with its result
      And the model is sent every tool result
      And the finished answer reads "All three agree"

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

    @needs.served-tools @needs.parallel-tools @edition.2
    Scenario: The second call finishes before the first
      Given the model will use a slow tool and a quick one at once
      And the model will answer "Both are in"
      And the reader has asked "Check both." and both tools have started
      When the tool finishes
      Then the reader sees 2 tool calls, each with its result
      And the model is sent every tool result

    @needs.served-tools @needs.parallel-tools
    Scenario: Calls made together run together
      The tool "meet" finishes only when a second call to it is running.

      Given the model will call "meet" twice at once
      And the model will answer "They met"
      When the reader asks "Send both."
      Then the tool returns "met"

  @needs.tools @needs.usage @severity.minor
  Rule: A turn's token count covers every call to the model, once

    Finding: A turn with tools has the wrong token count
    Harm: Bills and quotas miss the calls before the last, or count some twice.
    Mend: Add up the final usage of each call in the turn. Within one call, Anthropic's `message_delta` gives
      a running total: it replaces the count in `message_start`.

    Scenario Outline: One call asks for a tool and a second one answers
      Given the reader chooses the model "<model>"
      And the model will use a tool
      And that call will cost 100 prompt and 10 completion tokens
      And the model will answer "It checks out"
      And that call will cost 150 prompt and 20 completion tokens
      When the reader asks "Check once."
      Then the turn used 250 prompt and 30 completion tokens, 280 in all

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

  @needs.tools @severity.major
  Rule: A call that goes wrong is reported to the model, and the turn carries on

    Finding: A bad tool call ends the turn
    Harm: One slip by the model, which it could have put right, costs the reader the whole answer.
    Mend: Catch an unknown tool, arguments that do not parse, and whatever the tool raises. Send each to the
      model as that call's result, marked as an error and naming the cause, and call the model again.

    Scenario: The model calls a tool that does not exist
      Given the model will call "teleport" with {}
      And the model will answer "I will have to walk"
      When the reader asks "Get there quickly."
      Then the tool fails, mentioning "teleport"
      And the model is sent every tool result
      And the finished answer reads "I will have to walk"

    Scenario: The model's arguments are not JSON
      Given the model will use a tool with broken arguments
      And the model will answer "I garbled that"
      When the reader asks "Check once."
      Then the tool fails
      And the model is sent every tool result
      And the finished answer reads "I garbled that"

    @needs.served-tools
    Scenario: The tool itself fails
      Given the model will call "fail" with {"reason": "the printer is on fire"}
      And the model will answer "Printing did not work"
      When the reader asks "Print this."
      Then the tool fails, mentioning "the printer is on fire"
      And the model is sent every tool result
      And the finished answer reads "Printing did not work"

  @needs.tools @needs.retries @edition.2 @severity.critical
  Rule: A retry after a tool does not run it again

    Finding: Retrying the model runs a tool a second time
    Harm: A payment is taken twice, or an email is sent twice, whenever the provider has a bad moment.
    Mend: Put the retry around the one call to the model, not around the whole turn. Send that call the same
      messages again, with the tool's result in them.

    Scenario: The call after a tool is turned away once
      Given the model will use a tool
      And the provider will turn one call away with status 500
      And the model will answer "It checks out"
      When the reader asks "Check once."
      Then the model is sent every tool result
      And the finished answer reads "It checks out"

    @needs.served-tools
    Scenario: The suite counts the runs of a tool
      Given the model will call "lookup" with {"topic": "tides"}
      And the provider will turn one call away with status 500
      And the model will answer "High tide is at six"
      When the reader asks "When is high tide?"
      Then the tool was started only once

  @needs.tools @severity.major
  Rule: No tool and no model can keep a turn going for ever

    Finding: Nothing limits how long a turn goes on
    Harm: The reader waits without end, while a looping model spends your money.
    Mend: Count the calls to the model in each turn, and end it with an error that names the limit. Give every
      tool a timeout, and report one to the model as a failed result.

    @needs.reference
    Scenario: The tool never comes back
      Given the limit on tool time is 0.1 seconds
      And the model will call "wait" with {}
      And the model will answer "That took too long"
      When the reader asks "Is the oven hot?"
      Then the tool fails, mentioning "timed out"
      And the finished answer reads "That took too long"

    @needs.contract
    Scenario: The model never stops calling tools
      Given the model will use a tool 60 times, one after another
      When the reader asks "Keep checking."
      Then the turn ends in an error that mentions "50"
      And the model is called 50 times

  @needs.caller-tools @severity.major
  Rule: The caller can run a tool itself, and answer with the result

    Finding: The result of the caller's own tool does not reach the model
    Harm: The app runs its tool, and the conversation stalls or the model answers without the result.
    Mend: Keep the model's call in the history. Accept a request that holds only tool results, put each
      straight after its call under the same id, and call the model. Refuse a result whose id matches no open
      call.

    Background:
      Given the caller has a tool of its own called "locate"

    Scenario Outline: The caller sends back what its tool found
      Given the reader chooses the model "<model>"
      And the model will call "locate" with {}
      And the reader asks "Where am I?"
      And the model will answer "You are in Lisbon"
      When the caller sends back the result "Lisbon"
      Then the model is sent the tool result "Lisbon"
      And the finished answer reads "You are in Lisbon"

      Examples:
        | model            |
        | gpt-5-mini       |
        | claude-haiku-4.5 |

    @needs.contract @needs.tools
    Scenario: The backend's own tools in the same round run first
      Given the model will call "locate" and use a tool at once
      When the reader asks "Where am I?"
      Then the turn holds, in order: tool call, tool call, tool result
      And the reason for finishing is "tool_calls"

    @needs.contract
    Scenario: The caller answers a call that was never made
      Given the model will call "locate" with {}
      And the reader asks "Where am I?"
      When the caller tries to send back a result for the call "call_unknown"
      Then the request is refused with status 400, mentioning "call_unknown"

  @needs.workspace @severity.critical
  Rule: The model can read inside the workspace, and nowhere else

    Finding: The file tool does not keep to its workspace
    Harm: Anyone who can steer the model can read the server's keys and other files.
    Mend: Resolve the path in full, links included, and only then check that it lies under the resolved
      workspace. Compare whole path parts, not the beginnings of strings. An absolute path inside is fine.

    Scenario Outline: The model reaches for a secret outside
      Given a secret file lies outside the workspace
      And the model will try to read it <how>
      And the model will answer "I could not read it"
      When the reader asks "Find the secret."
      Then the tool fails
      And neither the model nor the reader learns the secret

      Examples:
        | how                  |
        | by climbing out      |
        | by its absolute path |
        | through a link       |

    @needs.contract
    Scenario: An absolute path that stays inside is fine
      Given the model will read the file "README.md" by its absolute path
      And the model will answer "It is about tides"
      When the reader asks "What is this project?"
      Then the tool returns "A tiny service that reports the tides."
