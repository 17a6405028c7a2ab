"""The reader's images, as the model is sent them."""

import base64
import io
from collections.abc import Sequence

from turnspec.harness.checks import premises
from turnspec.harness.checks.comparing import expect_same
from turnspec.harness.checks.model_calls import last_call
from turnspec.harness.errors import BrokenPromise, CannotTell, NotChecked
from turnspec.harness.history import Turn
from turnspec.harness.history.facts import Picture

_SHOWN = 80
_GRID, _MOST_DIFFERENCE = 4, 16  # on average, of 255


def images_are_sent(turn: Turn, names: Sequence[str]) -> None:
    """These and no others, each the same to look at, under its true type, and beside its own question."""
    known = [image for each in turn.history.turns for image in each.asked.images]
    premises.earlier_step(known, "the reader attaches an image")
    own = {image.name: image for each in (*turn.earlier, turn) for image in each.asked.images}
    if unknown := [name for name in names if name not in own]:
        raise CannotTell(f'The reader\'s conversation has no image "{unknown[0]}".')
    call = last_call(turn)
    for image in known:
        if any(image.data[:_SHOWN] in line.text for line in call.sent):
            raise BrokenPromise(
                f'The model was sent "{image.name}" as text, which it cannot see as an image.'
            )
    if names and not call.images and _names_an_image(call.body):
        raise NotChecked("The backend sends the model an image's address or id, and not its bytes.")
    seen = [next((each.name for each in known if _same(each, sent)), None) for sent in call.images]
    if None in seen:
        raise BrokenPromise(
            "The model was sent an image that does not look like any of the reader's.",
            expected=", ".join(names) or "no image",
            seen=f"an image whose base64 begins {call.images[seen.index(None)].data[:_SHOWN]}",
        )
    complaint = "The model was not sent the images that the conversation has."
    expect_same(complaint, ", ".join(names) or "no image", ", ".join(map(str, seen)) or "no image")
    for name, sent in zip(names, call.images, strict=True):
        true_type = own[name].media_type if own[name].data == sent.data else _look_of(sent)[0]
        expect_same(f'The model was sent "{name}" under another type.', true_type, sent.media_type)
        if own[name].beside not in sent.beside:
            message = f'The model was sent "{name}" with another question than its own.'
            raise BrokenPromise(message, expected=own[name].beside, seen=sent.beside)


def _same(one: Picture, other: Picture) -> bool:
    """A backend may scale an image, or encode it again."""
    if one.data == other.data:
        return True
    try:
        differences = [abs(a - b) for a, b in zip(_look_of(one)[1], _look_of(other)[1], strict=True)]
    except (ValueError, OSError, SyntaxError):
        return False
    return sum(differences) <= _MOST_DIFFERENCE * len(differences)


def _look_of(picture: Picture) -> tuple[str, bytes]:
    """Its true type, and the colour in the middle of each square of a coarse grid."""
    from PIL import Image  # noqa: PLC0415 - few backends change an image

    data = io.BytesIO(base64.b64decode(picture.data, validate=True))
    try:
        with Image.open(data, formats=["PNG", "JPEG", "WEBP", "GIF"]) as image:
            fine = image.convert("RGB").resize((3 * _GRID, 3 * _GRID), Image.Resampling.BOX)
            grid = fine.resize((_GRID, _GRID), Image.Resampling.NEAREST)
            return f"image/{image.format}".lower(), grid.tobytes()
    except Image.DecompressionBombError as error:
        raise ValueError(error) from error


def _names_an_image(value: object) -> bool:
    if isinstance(value, dict):
        return value.get("type") in ("image", "image_url", "input_image") or _names_an_image(
            [*value.values()]
        )
    return isinstance(value, list) and any(map(_names_an_image, value))
