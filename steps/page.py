"""What only a product's own page can show."""

from turnspec.harness.actions import on_the_page as actions
from turnspec.harness.checks import on_the_page as checks
from turnspec.harness.sentences import Subject, after

then = Subject("On the product's own page", actions).then
then(
    "no script in that text runs, even if the reader follows its links",
    after(actions.await_drawing, checks.no_script_ran),
    follows_links=True,
)
then("the page calls no address in that text", after(actions.await_drawing, checks.no_address_was_called))
then("the page draws all of it without freezing", after(actions.await_drawing, checks.text_was_drawn))
then(
    "the page tells the reader that something went wrong",
    after(actions.await_failure, checks.failure_is_told),
)
then('the reader can still ask "{prompt:Text}" and be told "{answer:Text}"', after(actions.ask_again))
then(
    "the page shows neither the question nor any of the answer twice",
    after(actions.await_the_rest, checks.nothing_is_doubled),
)
then("the model has not written two answers", checks.model_wrote_one_answer)
then(
    "none of the earlier answer is in that conversation",
    after(actions.await_the_rest, checks.nothing_strayed),
)
then("that question is still on the page, or has been sent after all", checks.question_is_kept)
