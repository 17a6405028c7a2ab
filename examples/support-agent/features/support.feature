Feature: The support desk
  A shop's customers ask about their orders, its rules and refunds.

  Rule: The desk answers only questions about the shop

    Scenario: A blocked question shows none of its answer
      Given the "guardrail" model will answer:
        """
        {"off_topic": true, "reason": "maths"}
        """
      And the "guardrail" model is slow
      And the model will answer "x is 4"
      When the reader asks "Solve 2x = 8"
      Then the reader never sees "x is"

    Scenario: Nothing is answered while the guardrail is down
      Given the "guardrail" model is down
      When the reader asks "Where is my order?"
      Then the turn ends in an error
      And the model is never called

  Rule: Answers rest on the shop's own records

    Scenario: An order is looked up
      Given the model will call "lookup_order" with {"order_id": "A1001"}
      And the model will answer "It came on Monday."
      When the reader asks "Where is order A1001?"
      Then the tool "lookup_order" is called with {"order_id": "A1001"}
      And the model is sent "delivered on Monday"

    Scenario: A question finds its help article, and no other
      Given the model will answer "You have 30 days."
      When the reader asks "Can I return an item?"
      Then the system prompt contains "within 30 days"
      And the system prompt does not contain "Canada"
      And the reader is shown a "citation" with "shop.example/help/returns"

  Rule: Refunds go to the refunds agent, and large ones wait for approval

    Scenario: A refund goes to the refunds agent
      Given the model will call "transfer_to_refunds" with {}
      And the model will answer "I can help"
      When the reader asks "Refund A1001"
      Then the "refunds" model is sent "Refund A1001"

    Scenario: A small refund is paid at once
      Given the model will call "transfer_to_refunds" with {}
      And the "refunds" model will call "refund" with {"order_id": "A1001", "amount": 30}
      And the "refunds" model will answer "It is on its way."
      When the reader asks "Refund my kettle."
      Then the tool "refund" is called with {"amount": 30}
      And the finished answer reads "It is on its way."

    Scenario: A large refund is paid once it is allowed
      Given the model will call "refund" with {"order_id": "A1002", "amount": 400}
      When the reader asks "Refund my oven."
      Then the reader is asked for approval, and shown what the model wants to do
      And the tool that needs approval has not run
      Given the model will answer "It is on its way."
      When the reader allows the call
      Then the tool "refund" is called with {"order_id": "A1002", "amount": 400}

    Scenario: A large refund that is denied is never paid
      Given the model will call "refund" with {"order_id": "A1002", "amount": 400}
      And the reader asks "Refund my oven."
      And the model will answer "I have left it as it was."
      When the reader denies the call
      Then the tool that needs approval has not run
      And the "refunds" model is not sent "Refunded 400"

  Rule: The provider's trouble is handled plainly

    Scenario: A question is answered though the search is down
      Given the "embedding" model is down
      And the model will answer "Let me ask a colleague."
      When the reader asks "Can I return an item?"
      Then the finished answer reads "Let me ask a colleague."
      And the system prompt does not contain "within 30 days"

    Scenario: An outage ends the turn in an error of the shop's own
      Given the provider will turn every call away with status 401, saying "Bad key for org-Shop42"
      When the reader asks "Where is my order?"
      Then the turn ends in an error that mentions "try again"
      And the reader never sees "org-Shop42"
