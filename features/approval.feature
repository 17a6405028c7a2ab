@edition.2 @needs.approval
Feature: Approval
  Some tools spend money or cannot be undone, so the backend holds a call to one and asks the reader first. The
  answer may come at once, tomorrow, twice or never. Whichever it is, the tool does only what was allowed.

  @severity.critical
  Rule: A call that needs approval waits for the reader

    Finding: A tool that needs approval runs unasked, or the reader is not shown the call
    Harm: The model spends money or deletes something on its own word, or the reader approves blind.
    Mend: Check every call of a step against the approval rules before any of them runs. Send a request for
      approval with the call's name and arguments, and end the turn there.

    Scenario: The model wants to use the tool
      Given the model will use a tool that needs approval
      When the reader asks "Refund my order."
      Then the reader is asked for approval, and shown what the model wants to do
      And the tool that needs approval has not run
      And the model is called once

    @needs.tools
    Scenario: The call comes together with one that needs no approval
      Given the model will use a tool that needs approval, and at once one that does not
      When the reader asks "Refund my order."
      Then the reader is asked for approval, and shown what the model wants to do
      And the tool that needs approval has not run
      Given the model will answer "It is on its way."
      When the reader allows the call
      Then the finished answer reads "It is on its way."
      And the model is sent every tool result

  @severity.major
  Rule: An allowed call runs once, and the model gets its result

    Finding: An approval is lost on its way, or the model never gets the real result
    Harm: The reader says yes and nothing happens, while the model may well say that it is done.
    Mend: Put the decision on the held call in the stored conversation, run the tool, and call the model with the
      call, its thinking and its result. A decision arrives on an answer's message, not as a new question.

    Scenario Outline: The reader allows the call
      Given the reader chooses the model "<model>"
      And the model will think "That needs the refund tool"
      And the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will answer "It is on its way."
      When the reader allows the call
      Then the tool that needs approval has run once
      And the model is sent the result of the allowed call
      And the finished answer reads "It is on its way."

      Examples:
        | model             |
        | gpt-5-codex       |
        | claude-sonnet-4.5 |

    @needs.history
    Scenario: The conversation goes on after an allowed call
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will answer "It is on its way."
      And the reader allows the call
      When the conversation carries on
      Then the turn is completed
      And the tool that needs approval has run once

  @severity.critical
  Rule: A denied call never runs

    Finding: A denied call runs, stays open, or breaks the conversation
    Harm: The reader says no, and the thing is done anyway or seems still to be pending.
    Mend: Look at the decision's value, and not only at whether there is one. Close a denied call with a result
      that says so, for the reader and for the model, and store that.

    Scenario: The reader denies the call, and the conversation goes on
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will answer "I have left it as it was."
      When the reader denies the call
      Then the reader sees that the denied call is over
      When the conversation carries on
      Then the turn is completed
      And the tool that needs approval has not run

  @severity.critical
  Rule: A decision is about one call and no other

    Finding: Allowing one call lets another one run
    Harm: A yes to a small refund also covers a large one, or one that the reader has just refused.
    Mend: Keep each decision under its call's id, never under the tool's name or for the whole conversation.

    Scenario: Two calls are held, and only one is allowed
      Given the model will use a tool that needs approval, twice at once
      And the reader asks "Refund both orders."
      And the model will answer "One is on its way."
      When the reader denies the first call and allows the second
      Then the tool that needs approval has run once
      And the reader sees that the denied call is over

    Scenario: The model wants the same tool again
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will use a tool that needs approval
      When the reader allows the call
      Then the reader is asked for approval, and shown what the model wants to do
      And the tool that needs approval has run once

  @severity.critical
  Rule: A decision that arrives twice counts once

    Finding: One approval can run a tool twice
    Harm: A double click, a second tab or a request that is retried pays the same refund twice.
    Mend: Keep on the server which calls are still waiting, and take a call off that list in one atomic step before
      it runs. Do not believe the client's copy of the conversation on this.

    Scenario: The reader allows the call in two tabs
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will answer "It is on its way."
      And the reader allows the call
      When the same decision arrives again, from a tab that is out of date
      Then the tool that needs approval has run once

  @edition.3 @needs.dialects @severity.critical
  Rule: A decision belongs to the call that was shown, though the model uses its id again
    Some servers that imitate OpenAI number each reply's calls afresh, or give them all one id.

    Finding: A decision on one call runs another call that has the same id
    Harm: A double click on one refund pays the next one, which the reader has not even seen.
    Mend: Give each held call an id of your own, and take a decision only under that id.

    Scenario: The next held call has the same id, and the first decision arrives again
      Given the provider's dialect is "every call at index 0"
      And the model will use a tool that needs approval, under the id that it gives every call
      And the reader asks "Refund my orders."
      And the model will use a tool that needs approval, under the id that it gives every call
      And the reader allows the call
      When the same decision arrives again, from a tab that is out of date
      Then the later call has not run

    Scenario: Two calls that are held together have one id, and only the second is allowed
      Given the provider's dialect is "calls with no type"
      And the model will use a tool that needs approval, twice at once under one id
      And the reader asks "Refund both orders."
      And the model will answer "One is on its way."
      When the reader denies the first call and allows the second
      Then the tool that needs approval has run once
      And the reader sees that the denied call is over

  @edition.3 @needs.edit @needs.tool-history @severity.major
  Rule: An edit does not make the model forget a call that has run

    Finding: After an edit, the model is not told that an allowed call ran
    Harm: The model takes the refund for unpaid, and offers to pay it again.
    Mend: Keep a decision and its result with the call that they answer, and not with the turn that followed.

    Background:
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      And the model will answer "It is on its way."
      And the reader allows the call

    Scenario: The question after an allowed call is edited
      Given the reader has asked "By when?" and been told "Friday"
      And the model will answer "To your card"
      When the reader changes the question "By when?" to "Where to?"
      Then the model is sent the result of the allowed call
      And the tool that needs approval has run once

    @needs.reference
    Scenario: The reader writes something in place of the decision
      Given the model will answer "It has been paid already."
      When the reader sends "Wait, not yet." in place of the decision
      Then the model is sent the result of the allowed call
      And the tool that needs approval has run once

  @severity.major
  Rule: A held call waits as long as the reader needs

    Finding: A call that waits for approval is lost on a reload, a reconnect or a restart
    Harm: The reader comes back to a question that has vanished, or to buttons that do nothing.
    Mend: Store the held call and its request with the turn, and keep nothing about it in the process's memory.
      Resume the answer that follows a decision as you would any other.

    Background:
      Given the model will use a tool that needs approval
      And the reader asks "Refund my order."
      Then the reader is asked for approval, and shown what the model wants to do

    @needs.store
    Scenario: The page is reloaded before the reader decides
      When the reader leaves
      Then the stored turn still asks for approval

    @needs.restart @suggests.restart
    Scenario: The backend restarts before the reader decides
      Given the stream is closed
      And the model will answer "It is on its way."
      When the whole backend is killed and started again
      And the reader allows the call
      Then the tool that needs approval has run once
      And the finished answer reads "It is on its way."

    @needs.resume
    Scenario: The connection drops after the reader decides
      Given the model will answer "It is on its way."
      And the reader allows the call and sees as far as "It is"
      When the connection drops and comes back
      Then the finished answer reads "It is on its way."
      And the tool that needs approval has run once

  @severity.critical
  Rule: A reader may ignore the request, and talk about something else

    Finding: A request for approval that is ignored breaks the conversation
    Harm: The reader types a message in place of pressing a button, and every later question fails.
    Mend: When a question arrives, close each call that is still waiting with a result that says it was not
      approved. If you drop the call instead, drop the thinking that led to it as well.

    Scenario Outline: The reader asks something else
      Given the reader chooses the model "<model>"
      And the model will think "That needs the refund tool"
      And the model will use a tool that needs approval
      And the reader asks "Refund my order."
      When the conversation carries on
      Then the turn is completed
      And the tool that needs approval has not run

      Examples:
        | model             |
        | gpt-5-codex       |
        | claude-sonnet-4.5 |
