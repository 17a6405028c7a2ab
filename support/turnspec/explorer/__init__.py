"""`turnspec explore`: invent stories, play them, and hand back each fault as a short scenario.

twists    the unusual things that can happen in a turn. A story is a row of turns, each a row of twists
inventing random stories, from the twists that a backend's claims allow
telling   a story becomes the harness's actions
judging   the actions are played, and the History is judged
players   jobs, each with a backend, do that side by side
shrinking a story that shows a fault loses all that the fault does not need
search    all of these in a loop, against the clock
findings  a fault as a feature file, and back
reporting each file is confirmed as `turnspec check` would run it, for the usual report
command   one run, with its progress, its time limit and Ctrl-C
"""
