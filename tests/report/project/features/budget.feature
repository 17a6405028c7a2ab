Feature: Staying small

  Scenario: A turn fits its budget
    When these are measured:
      | name          | measured | budget |
      | Bytes sent    | 1500     | 6000   |
      | Bytes resumed | 900      | 600    |

  @skip
  Scenario: Left for later
    When the model answers "Later"
