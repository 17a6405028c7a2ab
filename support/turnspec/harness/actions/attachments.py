"""The reader sends images."""

import base64

from turnspec.harness._scenario.scenario import Scenario
from turnspec.harness.actions.action import Action
from turnspec.harness.actions.asking import follow_up
from turnspec.harness.actions.gateways import need_a_say_in_the_history
from turnspec.harness.drivers.driver import RefusedRequest
from turnspec.harness.errors import NotChecked
from turnspec.harness.pictures import picture_called
from turnspec.protocol import Image

_NEEDS_WORDS = "The backend refuses an image with no words before it calls the model, as it may."


class Attach(Action):
    """The image goes with the next question. The suite makes it, as a PNG or a JPEG."""

    sentence = 'the reader attaches the image "{name}"'
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.need("attachments")
        scenario.choices.images.append(Image(data=_encoded(self.name), name=self.name))


class SendImageAlone(Action):
    sentence = 'the reader sends the image "{name}" with no words'
    name: str

    def perform(self, scenario: Scenario) -> None:
        scenario.do(Attach(self.name))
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


class WillRefuseImage(Action):
    sentence = 'the provider cannot read the image "{name}"'
    name: str

    def perform(self, scenario: Scenario) -> None:
        need_a_say_in_the_history(scenario)
        scenario.provider.refuse_image(_encoded(self.name))


def _encoded(name: str) -> str:
    return base64.b64encode(picture_called(name)).decode()
