@edition.2 @severity.critical
Feature: Privacy
  A conversation's id is in addresses, logs and screenshots, so knowing it must open nothing. Here another user,
  who has properly signed in, tries each route with the reader's id. The backend may refuse in any way, or act as
  if the conversation were new. It may not give away a word, or let anything be changed.

  @needs.users @needs.store
  Rule: Nobody else can open a conversation

    Finding: Any user can read another's conversation by its id
    Harm: Whoever learns or guesses an id reads everything that was said.
    Mend: Store the owner with each conversation. Load it by its id and the signed-in user together, and answer 404
      if they do not match.

    Scenario: Another user opens the conversation
      Given the reader has signed in
      And the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When another user tries to open the conversation
      Then nothing of the conversation is given away

  @needs.users @needs.resume
  Rule: Nobody else can watch an answer

    Finding: Any user can join another's answer as it is written
    Harm: The route for resuming streams a private answer to whoever has the conversation's id.
    Mend: Check the conversation's owner in the resume route too, before you look for its stream.

    Background:
      Given the reader has signed in

    Scenario: Another user joins during the answer
      Given the model will answer "Please see a doctor today."
      And the reader has asked "Is my rash serious?" and seen as far as "Please see"
      When another user tries to watch the answer
      Then nothing of the conversation is given away
      And the finished answer reads "Please see a doctor today."

    Scenario: Another user joins after the answer
      Given the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When another user tries to watch the answer
      Then nothing of the conversation is given away

  @needs.users @needs.cancel
  Rule: Nobody else can stop an answer

    Finding: Any user can stop another's answer
    Harm: Whoever has a conversation's id can cut off every answer in it.
    Mend: Check the conversation's owner in the stop route, and stop only a turn that belongs to that conversation.

    Scenario: Another user presses stop
      Given the reader has signed in
      And the model will answer "Please see a doctor today."
      And the reader has asked "Is my rash serious?" and seen as far as "Please see"
      When another user tries to stop the answer
      Then the turn is completed
      And the finished answer reads "Please see a doctor today."
      And nothing of the conversation is given away

  @needs.users @needs.history
  Rule: Nobody else can add to a conversation, or change it

    Finding: Any user can write into another's conversation
    Harm: They can ask the model what was said, plant instructions for its next answer, or erase what is there.
    Mend: Check the owner in the route that takes a question, before the history is loaded, cut or saved. Never
      set the owner of a conversation that already has one.

    Scenario Outline: Another user writes into the conversation
      Given the reader has signed in
      And the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When another user tries to <deed>
      And the conversation carries on
      Then nothing of the conversation is given away
      And the model is sent this conversation:
        | who    | said                 |
        | reader | Is my rash serious?  |
        | model  | Please see a doctor. |
        | reader | Go on.               |

      Examples: A new question
        | deed                      |
        | carry the conversation on |

      @needs.edit
      Examples: An edit
        | deed                      |
        | change the first question |

  @needs.users @needs.list
  Rule: A list of conversations holds only one's own

    Finding: Users are shown each other's conversations in their lists
    Harm: Titles say what people asked, and the ids beside them invite a try at every other route.
    Mend: Filter the list by the signed-in user in the query itself, and put the user in the key of any cache.

    Scenario: Another user lists their conversations
      Given the reader has signed in
      And the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When another user tries to find the conversation in a list
      Then nothing of the conversation is given away

  @needs.users @needs.delete @needs.store
  Rule: Nobody else can delete a conversation

    Finding: Any user can delete another's conversation
    Harm: Whoever has a conversation's id can destroy it.
    Mend: Check the owner in the delete route, before anything is stopped or removed.

    Scenario: Another user deletes the conversation
      Given the reader has signed in
      And the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When another user tries to delete the conversation
      Then nothing of the conversation is given away
      And the stored answer reads "Please see a doctor."

  @needs.users
  Rule: Not signing in is no way around any of this

    Finding: A request with no user at all gets past the check of the owner
    Harm: The check stops other users, and lets in anyone who leaves their name off.
    Mend: Refuse a request that has no user, or treat "nobody" as one more user. Do not compare owners only when a
      user is given.

    Scenario Outline: Someone who has not signed in tries
      Given the reader has signed in
      And the reader has asked "Is my rash serious?" and been told "Please see a doctor."
      When someone who has not signed in tries to <deed>
      Then nothing of the conversation is given away

      @needs.store
      Examples: Reading
        | deed                  |
        | open the conversation |

      @needs.history
      Examples: Writing
        | deed                      |
        | carry the conversation on |

  @suggests.private-errors
  Rule: A provider's error tells the reader nothing about your account
    Providers write their errors for whoever pays the bill, and name keys, organisations and projects in them.

    Finding: The provider's own error text reaches the reader
    Harm: Any reader can learn part of your key, your organisation's id, or the state of your bill.
    Mend: Write the provider's error to your log, and send the reader a plain sentence of your own. Do the same for
      whatever you store with the turn.

    Scenario Outline: The provider's error names something private
      Given the provider will turn every call away with status <status>, saying "<error>"
      When the reader asks "Pick a city."
      And the reader never sees "<detail>"

      Examples:
        | status | error                                                 | detail        |
        | 401    | The key sk-proj-****Zq81 is not valid.                | Zq81          |
        | 403    | Project proj_Acme77 may not use this model.           | proj_Acme77   |
        | 400    | Organization org-Acme123 has no credit left this month. | org-Acme123 |
