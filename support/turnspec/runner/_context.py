"""behave's context, with an `execute_steps` that fails as the step inside it did."""

from behave import parser
from behave.runner import Context

from turnspec.gherkin.files import corrected
from turnspec.gherkin.proofreading import Proofreader
from turnspec.harness import BrokenPromise, CannotTell


class StepsContext(Context):  # type: ignore[misc]
    def execute_steps(self, steps_text: str) -> bool:
        """Behave's own turns every failure into an assertion that holds a traceback."""
        if not self.feature:
            raise ValueError("execute_steps() called outside of feature")
        try:
            english = self.feature.language == "en"
            written = corrected(steps_text, "execute_steps", only_steps=True) if english else steps_text
            steps = parser.parse_steps(written, self.feature.language)
        except parser.ParserError as error:
            raise CannotTell(str(error)) from None
        proofreader = Proofreader()
        mistakes = ((step, proofreader.mistake_in_step(step)) for step in steps)
        if said := [
            f"In execute_steps, “{step.keyword} {step.name}”: {why}" for step, why in mistakes if why
        ]:
            raise CannotTell("\n".join(said))
        table, text = getattr(self, "table", None), getattr(self, "text", None)
        with self._use_with_behave_mode():
            try:
                for step in steps:
                    if not step.run(self._runner, quiet=True, capture=False):
                        raise _named(
                            step.exception or CannotTell(step.error_message), f"{step.keyword} {step.name}"
                        )
            finally:
                self.table, self.text = table, text
        return True


def _named(error: BaseException, step: str) -> BaseException:
    where = f"In the step “{step}”: "
    if isinstance(error, BrokenPromise):
        error.message = where + error.message
    elif isinstance(error, AssertionError | CannotTell):
        error.args = (f"{where}{error}",)
    return error
