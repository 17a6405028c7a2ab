"""From a scenario that has been played to what the report is given: status, cause and evidence."""
