"""Starting, forking and stopping the processes that the suite and the pipeline need."""
