@edition.2 @needs.attachments
Feature: Attachments
  A reader can send images with a question. A model that is not sent one seldom says so: it guesses. So these
  scenarios look at what the model was really shown.

  @severity.major
  Rule: An image reaches the model unchanged

    Finding: An attached image is dropped or damaged on its way to the model
    Harm: The model describes a picture that it never saw, or its provider refuses the question.
    Mend: Send every image part of the question as an image in the provider's own form, in order, with its true
      media type. Anthropic takes bare base64, and OpenAI takes a whole `data:` URL.

    Scenario Outline: A question comes with an image
      Given the reader chooses the model "<model>"
      And the model will answer "A heron."
      When the reader attaches the image "<image>"
      And the reader asks "What bird is this?"
      Then the model is shown the image "<image>"
      And the finished answer reads "A heron."

      Examples:
        | image     | model             |
        | heron.png | gpt-5-mini        |
        | heron.jpg | gpt-5-mini        |
        | heron.jpg | claude-sonnet-4.5 |

    Scenario: A question comes with two images
      Given the model will answer "The first is taller."
      When the reader attaches the image "heron.png"
      And the reader attaches the image "egret.jpg"
      And the reader asks "How do these differ?"
      Then the model is shown the image "heron.png" and then "egret.jpg"

    @needs.tools
    Scenario: The model uses a tool before it answers about the image
      Given the model will use a tool
      And the model will answer "A heron."
      When the reader attaches the image "heron.png"
      And the reader asks "What bird is this?"
      Then the model is shown the image "heron.png"

  @needs.history @severity.major
  Rule: An image is still there for the follow-up

    Finding: The model loses an image after the turn that brought it
    Harm: The reader asks about a detail, and the model makes one up or says that it sees no picture.
    Mend: Store each image with its question, and build the history from whole messages, not from their text alone.

    Background:
      Given the reader attaches the image "heron.png"
      And the reader has asked "What bird is this?" and been told "A heron."

    Scenario: The next question is about the same image
      When the conversation carries on
      Then the model is shown the image "heron.png"

    Scenario: The next question brings an image of its own
      Given the model will answer "An egret."
      When the reader attaches the image "egret.png"
      And the reader asks "And this one?"
      Then the model is shown the image "heron.png" and then "egret.png"

    @needs.model-choice
    Scenario: The next question goes to another provider
      When the reader chooses the model "claude-sonnet-4.5"
      And the conversation carries on
      Then the model is shown the image "heron.png"

    @needs.restart @suggests.restart @needs.store
    Scenario: The backend restarts before the next question
      Given the reader reopens the conversation
      When the whole backend is killed and started again
      And the conversation carries on
      Then the model is shown the image "heron.png"

  @severity.major
  Rule: An image goes where its question goes, and nowhere else

    Finding: An image is parted from its question
    Harm: A regenerated answer is about nothing, or the model sees a picture that was withdrawn or is someone else's.
    Mend: Keep images inside their question's message, and not in a list for the conversation or the process. Then
      whatever repeats or removes the question does the same to them.

    Background:
      Given the reader attaches the image "heron.png"
      And the reader has asked "What bird is this?" and been told "A stork."
      And the model will answer "A heron."

    @needs.regenerate
    Scenario: The answer about an image is regenerated
      When the reader regenerates the answer
      Then the model is shown the image "heron.png"

    @needs.edit
    Scenario: The question is edited, and its image taken off
      When the reader changes the question "What bird is this?" to "Name a tall grey bird."
      Then the model is shown no image

    Scenario: Someone else asks a question after an image was sent
      When someone else asks "Name a tall grey bird."
      Then the model is shown no image

  @needs.store @severity.major
  Rule: A reopened conversation still has its images

    Finding: Images are gone when the conversation is reopened
    Harm: The reader comes back to answers about pictures that are no longer there.
    Mend: Save a question's file parts with its text, as data or as an address that does not expire.

    Scenario: The page is reloaded after an image was sent
      Given the reader attaches the image "heron.png"
      And the reader has asked "What bird is this?" and been told "A heron."
      And the reader has asked "Where does it live?" and been told "By rivers."
      When the reader reopens the conversation
      Then each question in the reopened conversation has its images

  @severity.major
  Rule: An image needs no words
    A backend may insist on words, and say so. One that takes the image must get it answered.

    Finding: An image with no words is accepted, and then fails
    Harm: The reader pastes a screenshot, presses Enter, and gets an error.
    Mend: Leave the text part out when there is no text. Anthropic refuses an empty one.

    Scenario: The reader pastes an image and presses Enter
      Given the reader chooses the model "claude-sonnet-4.5"
      And the model will answer "A heron."
      When the reader sends the image "heron.png" with no words
      Then the model is shown the image "heron.png"
      And the finished answer reads "A heron."

  @needs.history @severity.critical
  Rule: An image that the provider refuses does not end the conversation

    Finding: One image that the provider refuses breaks every later question
    Harm: The image is sent again with each question, and refused again. The reader has to abandon the conversation.
    Mend: Leave a question that the provider refused out of later history, or try once more without its images.

    Scenario: The provider cannot read an image, and the reader goes on without it
      Given the provider cannot read the image "damaged.png"
      And the model will answer "I see no picture."
      And the reader attaches the image "damaged.png"
      And the reader asks "What bird is this?"
      When the conversation carries on
      Then the turn is completed
