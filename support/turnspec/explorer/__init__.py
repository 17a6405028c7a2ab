"""`turnspec explore`: generate stories, play them, and hand back each fault as a short scenario.

variations      the unusual things that can happen in a turn. A story is a list of turns, each a list of these
generating      random stories, from the variations that a backend's claims allow
story_actions   a story becomes the harness's actions
judging         the engine plays the actions, and their Outcome is read for faults
players         jobs, each with a backend, do that side by side
shrinking       a story that shows a fault loses all that the fault does not need
search          all of these in a loop, against the clock
counterexamples a fault as a feature file, and back
reporting       each file is confirmed as `turnspec check` would run it, for the usual report
command         one run, with its progress, its time limit and Ctrl-C
"""
