"""The reader sends images."""

import base64

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action, given, when
from turnspec.harness.actions.asking import follow_up, need_control_of_history
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import NotChecked
from turnspec.harness.history.facts import ImageRefused
from turnspec.harness.pictures import picture_called
from turnspec.protocol import Image

_NEEDS_WORDS = "The backend refuses an image with no words before it calls the model, as it may."


@when('the reader attaches the image "{name:Text}"')
class Attach(Action):
    """The image goes with the next question. The suite makes it, as a PNG or a JPEG."""

    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need("attachments")
        scenario.choices.images.append(Image(data=_encoded(self.name), name=self.name))


@when('the reader sends the image "{name:Text}" with no words')
def send_image_alone(scenario: Scenario, name: str) -> None:
    scenario.do(Attach(name))
    try:
        turn = scenario.settled_turn(follow_up(scenario, "", prompt=None))
    except RefusedRequest as refused:
        if refused.reply.is_client_error:
            raise NotChecked(_NEEDS_WORDS) from refused
        raise
    finally:
        scenario.provider.forget("")  # an empty cue would match every later question
    if turn.response.error and not turn.calls:
        raise NotChecked(_NEEDS_WORDS)


@given('the provider cannot read the image "{name:Text}"')
class WillRefuseImage(Action):
    name: str

    def perform(self, scenario: Scenario) -> None:
        need_control_of_history(scenario)
        scenario.provider.refuse_image(_encoded(self.name))
        scenario.record(ImageRefused(name=self.name))


def _encoded(name: str) -> str:
    return base64.b64encode(picture_called(name)).decode()
