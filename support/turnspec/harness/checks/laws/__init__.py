"""The checks that hold whatever happens. Each judges a whole History, which may stop at any point.

A law raises BrokenPromise at its first violation, and NotChecked if the backend shows too little for it to
speak.
"""

from collections.abc import Callable, Mapping

from turnspec.harness.checks.laws.accounts import agreed, counted
from turnspec.harness.checks.laws.aftermath import answers_again, at_rest, kept, listed, sound_history
from turnspec.harness.checks.laws.discreet import discreet
from turnspec.harness.checks.laws.endings import alive, one_ending, readable
from turnspec.harness.checks.laws.faithful import faithful
from turnspec.harness.checks.laws.own_history import own_history
from turnspec.harness.checks.laws.paired import paired
from turnspec.harness.history import History

# A law's Rule in always.feature has its name in a tag, such as @law.one-ending.
LAWS: Mapping[str, Callable[[History], None]] = {
    "readable": readable,
    "one-ending": one_ending,
    "faithful": faithful,
    "agreed": agreed,
    "own-history": own_history,
    "paired": paired,
    "counted": counted,
    "discreet": discreet,
    "alive": alive,
    "answers-again": answers_again,
    "sound-history": sound_history,
    "kept": kept,
    "at-rest": at_rest,
    "listed": listed,
}
# Where one of these others is broken too, the law would only tell the same fault again.
SYMPTOM_OF: Mapping[str, set[str]] = {
    "answers-again": {"readable", "one-ending"},
    "sound-history": {"own-history"},
    "kept": {"agreed", "faithful"},
}
