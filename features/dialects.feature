@edition.2 @needs.dialects
Feature: Dialects
  Many servers imitate OpenAI's Chat Completions, and no two do it quite alike. A dialect is one such
  difference, and each table says who sends it. Where well-made backends disagree on whether to put up with
  one, only the reference pipeline is held to it.

  @needs.tools @severity.major
  Rule: Tool calls are put together whole, however they are framed

    Finding: Tool calls from a server that imitates OpenAI are merged, garbled or lost
    Harm: With that provider, a tool runs with the wrong arguments or not at all, and the turn often fails.
    Mend: Begin a new call at each new id, whatever its `index` is or lacks. Keep the first id and name that are
      not empty, and join only the arguments. Take no arguments for `{}`. Run the calls that arrived, even if
      the finish reason is `stop`.

    Scenario Outline: Two calls arrive in a dialect
      Given the provider's dialect is "<dialect>"
      And the model will use a tool twice at once
      And the model will answer "Both agree"
      When the reader asks "Check twice."
      Then each call is run as the model made it
      And the finished answer reads "Both agree"

      Examples: Common
        | dialect                 | sent by        |
        | calls with no index     | Gemini         |
        | every call at index 0   | Ollama         |
        | calls with no type      | Mistral        |
        | empty ids and names     | DashScope      |
        | null ids and names      | SGLang         |
        | the name on every piece | forks of vLLM  |
        | stop after a call       | Gemini, OpenAI |

      @edition.3 @suggests.provider-habits
      Examples: Too much for some SDKs
        | dialect     | sent by |
        | empty types | various |

      @needs.reference
      Examples: Rare
        | dialect                | sent by        |
        | the name comes late    | vMLX           |
        | placeholder arguments  | Databricks     |
        | arguments as an object | llama.cpp, TGI |

    @needs.served-tools
    Scenario: A call with no arguments has none at all, as from Claude through OpenRouter
      Given the provider's dialect is "empty arguments"
      And the model will use a slow tool
      And the model will answer "It is ready"
      And the reader has asked "Is it ready?" and the tool is running
      When the tool finishes
      Then the finished answer reads "It is ready"

  @needs.tools @suggests.provider-habits @severity.major
  Rule: What a server wants back with a tool call, it gets back

    Finding: Thinking or a signature is dropped between a tool call and its result
    Harm: With that provider, every turn that uses a tool fails as soon as the tool has run.
    Mend: Keep `reasoning_content` on the assistant's message, and `extra_content` on each tool call, and send
      them back unchanged with the results.

    Scenario Outline: The model thinks, calls a tool and is called again
      Given the provider's dialect is "<dialect>"
      And the model will think "The guidebook will know"
      And the model will use a tool
      And the model will answer "Porto"
      When the reader asks "Pick a city."
      Then the finished answer reads "Porto"

      Examples:
        | dialect                | sent by            |
        | thinking wanted back   | DeepSeek, Moonshot |
        | signatures wanted back | Gemini 3           |

  @severity.major
  Rule: An answer arrives whole, whatever comes with it

    Finding: An odd chunk from a server that imitates OpenAI breaks the answer
    Harm: With that provider, answers fail at once or lose their last words.
    Mend: Treat `choices`, `delta` and every field of a delta as optional, and skip lines that begin with a colon.
      Read a chunk's delta before its finish reason. Take a finish reason that you do not know for an ending.

    Scenario Outline: An answer arrives in a dialect
      Given the provider's dialect is "<dialect>"
      And the model will answer "The tide turns at six"
      When the reader asks "When does the tide turn?"
      Then the turn is completed
      And the finished answer reads "The tide turns at six"

      Examples: Common
        | dialect                     | sent by      |
        | no choices at first         | Azure OpenAI |
        | choices with no delta       | Azure OpenAI |
        | empty fields on every delta | various      |
        | comments between chunks     | OpenRouter   |
        | last words with the finish  | Mistral      |
        | eos for stop                | Together AI  |

      @edition.3 @suggests.provider-habits
      Examples: Too much for some SDKs
        | dialect | sent by       |
        | no role | older LiteLLM |

  @severity.major
  Rule: An answer that was cut short is not passed off as whole, in any dialect

    Finding: A cut-off answer from a server that imitates OpenAI looks finished
    Harm: The reader takes half an answer for all of it.
    Mend: Look for `error` in every chunk, even one that has choices. Take the finish reason `error` for a
      failure, and `model_length` for `length`.

    Scenario: The failure comes as one more chunk, as from OpenRouter
      Given the provider's dialect is "errors inside a chunk"
      And the model will begin "The tide turns" and then report an error
      When the reader asks "When does the tide turn?"
      Then the turn ends in an error

    @needs.finish-reasons @suggests.provider-habits @severity.minor
    Scenario: Running out of room has another name, as from Mistral
      Given the provider's dialect is "model_length for length"
      And the model will begin "The tide turns" and then reach its token limit
      When the reader asks "When does the tide turn?"
      Then the reason for finishing is "length"

  @edition.3 @needs.history @suggests.provider-habits @severity.major
  Rule: A turn that said nothing is not sent back as an empty message

    Finding: An empty answer is sent back, and a server that imitates OpenAI refuses it
    Harm: With that provider, one failure before the first word makes every later question fail.
    Mend: As you build the request, leave out each assistant message that has neither text nor tool calls.

    Scenario Outline: The last turn had no words, and the provider is as strict as Mistral or Moonshot
      Given the provider's dialect is "no empty messages"
      And the last turn <ending>
      When the conversation carries on
      Then the turn is completed

      Examples:
        | ending                          |
        | was turned away by the provider |
        | had an empty answer             |

  @severity.minor
  Rule: Thinking is kept apart from the answer, wherever a server puts it

    Finding: Thinking from a server that imitates OpenAI is lost, or spoils the answer
    Harm: The reader waits with nothing to see, or finds the model's notes in its answer.
    Mend: Read thinking from `reasoning_content` or `reasoning`, and from the `thinking` parts of a `content`
      that is a list.

    Scenario Outline: The model thinks in a dialect
      Given the provider's dialect is "<dialect>"
      And the model will think "It turned at noon"
      And the model will answer "The tide turns at six"
      When the reader asks "When does the tide turn?"
      Then the finished answer reads "The tide turns at six"
      And the thinking reads "It turned at noon"

      Examples: Common
        | dialect               | sent by          |
        | thinking as reasoning | Groq, OpenRouter |

      @suggests.provider-habits
      Examples: One server's own
        | dialect                   | sent by |
        | thinking in content parts | Mistral |

      @needs.reference
      Examples: Left in the text
        | dialect          | sent by |
        | thinking in tags | Ollama  |

  @needs.usage @suggests.provider-habits @severity.minor
  Rule: Tokens are counted once, wherever a server reports them

    Finding: Token counts from a server that imitates OpenAI are wrong
    Harm: Bills and quotas are several times too high, or miss that provider altogether.
    Mend: A chunk's `usage` is the total so far. Keep the last one, and never add them up.

    Scenario Outline: The counts arrive in a dialect
      Given the provider's dialect is "<dialect>"
      And the model will answer "The tide turns at six"
      And that call will cost 100 prompt and 20 completion tokens
      When the reader asks "When does the tide turn?"
      Then the turn used 100 prompt and 20 completion tokens, 120 in all

      Examples: Common
        | dialect              | sent by |
        | usage on every chunk | vLLM    |

      @needs.reference
      Examples: One provider's own
        | dialect                 | sent by  |
        | usage inside the choice | Moonshot |
        | usage under x_groq      | Groq     |
        | thinking counted apart  | xAI      |
