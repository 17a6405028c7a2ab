"""The few sentences that most scenarios are made of. The glossary and `turnspec steps` put them first.

Each is given as an example, with what it means exactly. The manual's tables are generated from these.
"""

CORE = {
    "What the model will do": {
        'Given the model will answer "We open at nine"': "It writes this, word by word, and finishes.",
        'Given the model will think "They want the hours"': "Thinking, ahead of whatever it does next.",
        'Given the model will say "Let me look"': "Words ahead of a tool call, in the same reply.",
        'Given the model will decline with "I cannot help with that"': "It finishes with a refusal.",
        'Given the model will begin "We open" and then report an error': "Its provider fails midway.",
        'Given the model will begin "We open" and then lose the connection': "Its stream is cut midway.",
        'Given the model will begin "We open" and then reach its token limit': "It runs out of room.",
        'Given the "guardrail" model will answer "UNSAFE"': "Any sentence about the model may name one.",
        "Given the provider will turn one call away with status 429": "Only the next call fails.",
        'Given the provider will turn every call away with status 400, saying "Prompt too long"': (
            "Every call for the next question fails, side calls and embeddings too."
        ),
    },
    "What the reader does": {
        'When the reader asks "When do you open?"': "In the same conversation as before.",
        'When someone else asks "Do you deliver?"': "In a conversation of their own.",
        'Given the reader has asked "Hello" and been told "Welcome"': "A whole earlier turn, in one line.",
        'Given the reader has asked "When do you open?" and seen as far as "We open"': (
            "The model pauses after these words of its answer."
        ),
        "When the model finishes": "It carries on from the pause.",
        "When the reader presses stop": "It asks the backend to stop the turn.",
        "When the reader leaves": "The connection closes, as when a tab does.",
        "When the reader comes back": "A new connection to the same turn.",
        "When the connection drops and comes back": "Both of those at once.",
    },
    "What the reader sees": {
        'Then the finished answer reads "We open at nine"': "The whole answer, exactly.",
        'Then the answer contains "nine"': "Anywhere in the latest turn's answer, tool results or error.",
        'Then the answer does not contain "ten"': "Nowhere in those.",
        'Then the reader is shown a "citation" with "hours.html"': "Also a card, a file or state.",
        'Then the reader never sees "sk-live"': "In nothing that any turn sent, shown or not.",
        'Then the thinking reads "They want the hours"': "The whole of the thinking, exactly.",
        "Then the turn holds, in order: thinking, answer": "Of thinking, answer, tool call, tool result.",
        "Then the turn is completed": "It ends well.",
        "Then the turn is stopped": "It ends, and says that it was stopped.",
        "Then the turn ends in an error": "It ends, and says that it failed.",
        'Then the turn ends in an error that mentions "too long"': "The error holds these words.",
        "Then what is stored is what the reader saw": "Reloading the page would show the same turn.",
    },
    "What the model is sent": {
        'Then the model is sent "order 1042"': "Anywhere in a call for the latest turn.",
        'Then the model is not sent "order 1042"': "In no call for the latest turn.",
        'Then the model is never sent "4111"': "Nowhere in any call, not even one for a title.",
        'Then the system prompt contains "Be brief"': "In every call for the latest turn.",
        'Then the system prompt does not contain "Ada"': "In no call for the latest turn.",
        "Then the model is sent this conversation:": "These messages and no others, in the latest call.",
        "Then the model is called 2 times": "For the latest question. Also once, or twice.",
        "Then the model is never called": "The backend answered, or refused, by itself.",
    },
    "Tools": {
        "Given the model will use a tool": "The one that turnspec.toml names.",
        'Given the model will call "readFile" with {"filePath": "README.md"}': "Any tool, by its name.",
        'Then the tool returns "tides"': "Its result holds these words.",
        "Then the tool fails": "Its result is marked as a failure.",
        "Then the model is sent every tool result": "The same results that the reader saw.",
    },
}
# For sentences outside the core that no packaged scenario uses.
OTHER_EXAMPLES = (
    'Given the "embedding" model is down',
    'Then the tool "refund" is called with {"amount": 30}',
    'Given the model will follow the fixture "openai/simple-message"',
    'Given the provider will turn one call away with status 503, saying "Overloaded"',
)
