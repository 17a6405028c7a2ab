"""The reader's images. Each is {"type", "data"}, with its data in base64."""

import base64
import io

from . import chats, replacing
from .switches import choice, defect


def from_url(url):
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": kind, "data": data}


def as_sent(turn, messages):
    """An image from a turn that failed may be why it failed, so it is not sent again."""
    failed = (each for each in chats.earlier(turn) if each.ending and each.ending["how"] == "failed")
    refused = [] if defect("resends-refused-images") else [image for each in failed for image in each.images]
    unwanted = [image for image in refused if image not in turn.images]
    sent = [
        each | {"images": [_altered(image) for image in each["images"] if image not in unwanted]}
        if each["role"] == "user"
        else each
        for each in messages
    ]
    questions = [each for each in sent if each["role"] == "user"]
    for each in questions:
        if defect("first-image-alone"):
            del each["images"][1:]
        if defect("forgets-earlier-images") and each is not questions[-1]:
            each["images"] = []
        if defect("images-move-to-the-last-question") and each is not questions[-1]:
            questions[-1]["images"][:0], each["images"] = each["images"], []
    replaced = [image for each in replacing.TAKEN_OUT[turn.chat] for image in each.images]
    if replaced and defect("regenerate-drops-images"):
        questions[-1]["images"] = []
    if replaced and defect("edit-keeps-removed-images"):
        questions[-1]["images"] = replaced
    return sent


def _altered(image):
    if choice("re-encodes-images"):
        from PIL import Image  # noqa: PLC0415 - it would slow every start

        with Image.open(io.BytesIO(base64.b64decode(image["data"]))) as picture:
            picture.convert("RGB").resize((24, 24)).save(smaller := io.BytesIO(), "JPEG")
        return {"type": "image/jpeg", "data": base64.b64encode(smaller.getvalue()).decode()}
    if defect("every-image-is-a-png"):
        return image | {"type": "image/png"}
    return image | {"data": image["data"].replace("+", " ")} if defect("url-decodes-images") else image
