@needs.reference
Feature: Agent bridge
  Many agents are programs, not model APIs. The pipeline starts the program for each turn, and the two exchange
  lines of JSON. An agent first talks and uses tools; then it concludes, and may hand over files. In these
  scenarios it is a real process on real pipes, and the timeline shows each message in the agent's lane.

  Background:
    Given the reader chooses an agent called "scribe"

  Rule: An agent's turn streams, resumes and is stored like any other

    Scenario: The reader loses signal while an agent is writing
      Given the agent will say "The minutes are"
      And the agent will wait
      And the agent will say " ready to sign"
      And the reader asks "Write up the meeting"
      And the agent is waiting, and the reader has seen its words
      When the connection drops and comes back
      And the agent carries on
      Then the finished answer reads "The minutes are ready to sign"
      And every event reached the reader exactly once
      And what is stored is what the reader saw

    Scenario: An agent takes over a conversation from a model
      Given the reader chooses the model "gpt-5-mini"
      And the reader has asked "Who chaired it?" and been told "The treasurer"
      And the reader chooses the model "scribe"
      And the agent will say "Noted"
      When the reader asks "Put that in the minutes"
      Then the agent is sent this conversation:
        | who    | said                    |
        | reader | Who chaired it?         |
        | model  | The treasurer           |
        | reader | Put that in the minutes |
      And the agent is told of the tool "readFile", and that it has 600 seconds
      And the finished answer reads "Noted"

  Rule: An agent uses the pipeline's tools, up to four at once

    Scenario: The agent reads one file, and fails to read another
      Given the agent will say "Let me look."
      And the agent will read the file "README.md"
      And the agent will read the file "agenda.md"
      And the agent will say " There is no agenda."
      When the reader asks "Write up the meeting"
      Then the turn holds, in order: answer, tool call, tool result, tool call, tool result, answer
      And the agent is sent every tool result

    Scenario: The reader stops an agent that has four tools running
      Given the agent will call "wait" 4 times at once
      And the reader asks "Write up the meeting"
      And 4 tools are running
      When the reader presses stop
      Then the turn is stopped
      And the tool is interrupted

  Rule: The agent's conclusion, warnings and files are kept

    Scenario: The conclusion differs from what was streamed
      Given the agent will say "Drafting the minutes."
      And the agent will conclude "The budget passed.", with the warning "The recording was cut short"
      When the reader asks "Write up the meeting"
      Then the turn holds, in order: answer, answer
      And the last message reads "The budget passed.", with the warning "The recording was cut short"
      And what is stored is what the reader saw

    Scenario: A file's name is a label, never a path
      Given the agent will hand over a file named "../minutes.txt"
      When the reader asks "Write up the meeting"
      Then the file is attached, with its name and contents unchanged
      And a summary of the turn gives the file's name and not its contents

    Scenario: The agent hands over one file too many
      Given the agent will hand over 17 files
      When the reader asks "Write up the meeting"
      Then the turn is completed
      And only the first 16 files are attached

  Rule: Noise and size cost no message, and block nothing

    Scenario: The agent prints a progress line, and floods its log
      Given the agent will say "The minutes"
      And the agent will print "Loading the dictionary..." among its messages
      And the agent will log 500 KB
      And the agent will say " are ready"
      When the reader asks "Write up the meeting"
      Then the turn holds, in order: answer
      And the finished answer reads "The minutes are ready"
      And the operator's log mentions "Loading the dictionary..."

    Scenario: Both sides write a megabyte at the same moment
      Given the workspace has a file "transcript.txt" of 1 MB
      And the agent will ask for "transcript.txt", and write 1 MB in one line before it reads the result
      When the reader asks "Write up the meeting"
      Then the finished answer is everything that the agent wrote
      And the tool returns the whole of "transcript.txt"
      And the agent is sent every tool result

  Rule: A message that breaks the protocol is refused by name

    Scenario Outline: The agent breaks the protocol
      Given the agent will say "The minutes"
      And the agent will <mistake>
      When the reader asks "Write up the meeting"
      Then the turn ends in an error that mentions "<cause>"
      And the error names the agent's "<message>" and the state "<state>"
      And the finished answer reads "The minutes"

      Examples:
        | mistake                          | message          | state      | cause                |
        | use an id twice                  | delta            | RUNNING    | Duplicate message ID |
        | open a fifth tool request        | tool_request     | RUNNING    | in-flight            |
        | conclude while a tool is running | collection_start | RUNNING    | still in flight      |
        | send a file before it concludes  | transfer         | RUNNING    | may send delta       |
        | speak version 2                  | delta            | RUNNING    | only version 1       |
        | reply to a message never sent    | delta            | RUNNING    | unknown id           |
        | miscount its files               | complete         | COLLECTING | backend accepted 0   |
        | write a line with no end         | line             | RUNNING    | 16,777,216 bytes     |

  Rule: When an agent fails, the error says how

    Scenario: The agent exits halfway
      Given the agent will say "The minutes"
      And the agent will log "The dictionary is missing"
      And the agent will exit with status 3
      When the reader asks "Write up the meeting"
      Then the turn ends in an error that mentions "exited with status 3"
      And the finished answer reads "The minutes"
      And the operator's log mentions "The dictionary is missing"

    Scenario: The agent gives up
      Given the agent will give up with "The recording is silent"
      When the reader asks "Write up the meeting"
      Then the turn ends in an error that mentions "The recording is silent"

    Scenario: The agent outlives its deadline
      Given the limit on an agent's turn is 0.2 seconds
      And the agent will hang
      When the reader asks "Write up the meeting"
      Then the turn ends in an error that mentions "outlived its deadline"
      And nothing of the agent is left running

  Rule: Nothing of an agent outlives its turn

    Background:
      Given the agent will start a process of its own
      And the agent will say "The minutes"
      And the agent will wait
      And the reader asks "Write up the meeting"
      And the agent is waiting, and the reader has seen its words

    Scenario: The agent finishes
      When the agent carries on
      Then the turn is completed
      And nothing of the agent is left running

    Scenario: The reader stops the agent
      When the reader presses stop
      Then the agent is told to stop
      And the turn is stopped
      And the finished answer reads "The minutes"
      And nothing of the agent is left running

    Scenario: The worker dies under the agent
      When the worker is killed
      And another worker takes over
      Then the turn ends in an error that mentions "worker"
      And nothing of the agent is left running

  Rule: Only configured commands run, with no shell and no keys

    Scenario: A configured agent is started
      Given the agent will say "Ready"
      When the reader asks "Write up the meeting"
      Then the finished answer reads "Ready"
      And the agent has none of the pipeline's keys
      And the agent's command has not been through a shell

    Scenario: A caller names a program that is not configured
      When the reader tries to send {"providerId": "agent", "model": "date", "prompt": "What day is it?"}
      Then the request is refused with status 400, mentioning "TURNSPEC_AGENTS"
