"""An image reaches the model unchanged, now and in later turns."""

import base64
import random

import pytest

from tests.pipeline.deployed import MODELS
from turnspec.client import ApiError
from turnspec.protocol import Image
from turnspec.replay import Rejection, Reply, Say

PNG = b"\x89PNG\r\n\x1a\n"
LEFT_OUT = "(An image that the user sent here is left out.)"


def picture(size=100, seed=0, start=PNG):
    return base64.b64encode(start + random.Random(seed).randbytes(size - len(start))).decode()


def images_sent(deployed):
    """As data URLs, whichever API carried them."""
    body = deployed.model.calls[-1].body
    contents = [message.get("content") for message in body.get("input") or body["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return [
        block.get("image_url") or "data:{media_type};{type},{data}".format(**block["source"])
        for block in blocks
        if "image" in block["type"]
    ]


@pytest.mark.parametrize("model", MODELS)
def test_an_image_larger_than_the_room_for_history_is_there_for_every_follow_up(deployed, model):
    data = picture(700_000)
    expected = [f"data:image/png;base64,{data}"]
    deployed.ask("Hello.", "Hi", model=model)
    deployed.forget_logs()
    deployed.saving.clear()

    deployed.ask("What is it?", "A cat", attachments=[{"data": data}])
    assert images_sent(deployed) == expected
    deployed.ask("Its colour?", "Black")
    assert images_sent(deployed) == expected
    deployed.forget_logs()
    deployed.ask("Its name?")

    assert images_sent(deployed) == expected
    assert deployed.sent() == ["Hello.", "Hi", "What is it?", "A cat", "Its colour?", "Black", "Its name?"]


def test_summaries_leave_the_bytes_out_and_the_item_has_them(deployed, tmp_path):
    (path := tmp_path / "cat.png").write_bytes(base64.b64decode(data := picture(5000, start=b"\xff\xd8\xff")))
    run = deployed.ask("What is it?", attachments=[Image.from_file(path)])
    whole = run.output_items[0]
    assert (whole.origin, whole.name, whole.media_type) == ("user", "cat.png", "image/jpeg")
    assert (whole.size_bytes, whole.data) == (5000, data)

    for _ in ("from the log", "from the store"):
        for route in (f"/runs/{run.id}", f"/stream/{run.id}", "/threads/chat"):
            summary = deployed.http.get(route, params={"view": "summary"}).text
            assert ("cat.png" in summary, data[:40] in summary) == (True, False)
        assert deployed.client.item(run.id, whole.id) == whole
        deployed.forget_logs()


def test_a_regenerate_keeps_the_image_and_an_edit_has_only_its_own(deployed):
    run = deployed.ask("What is it?", attachments=[{"data": picture()}])
    deployed.forget_logs()
    deployed.model.script("What is it?", [Reply((Say("A dog"),))])

    run = deployed.follow(deployed.client.regenerate(run.id))
    assert images_sent(deployed) == [f"data:image/png;base64,{picture()}"]
    deployed.ask("Never mind.", replaces=run.id)
    assert images_sent(deployed) == []


def test_only_the_latest_twenty_images_are_sent_and_the_model_is_told(deployed):
    pictures = [picture(seed=seed) for seed in range(22)]
    for some in (pictures[:11], pictures[11:]):
        deployed.ask("Look.", attachments=[{"data": data} for data in some])

    deployed.ask("And?")

    assert [url.partition(",")[2] for url in images_sent(deployed)] == pictures[2:]
    assert deployed.sent()[:2] == [LEFT_OUT] * 2

    deployed.ask("These too.", attachments=[{"data": data} for data in pictures[:3]])

    assert [url.partition(",")[2] for url in images_sent(deployed)] == pictures[5:] + pictures[:3]


def test_an_image_that_the_provider_refuses_does_not_fail_later_turns(deployed):
    deployed.model.script("What is it?", [Rejection(400)])
    run = deployed.client.submit("What is it?", thread_id="chat", attachments=[{"data": picture()}])
    assert deployed.follow(run).error.code == "provider_rejected"

    deployed.ask("Hello?")

    assert (images_sent(deployed), deployed.sent()) == ([], ["Hello?"])


def test_a_thread_with_an_image_can_move_to_a_model_that_reads_none(deployed):
    deployed.ask("What is it?", "A cat", attachments=[{"data": picture()}])
    deployed.model.script("Its name?", [Rejection(400), Reply((Say("Tom"),))])

    run = deployed.follow(deployed.client.submit("Its name?", thread_id="chat", model="gpt-5-mini"))

    assert (run.text, images_sent(deployed)) == ("Tom", [])
    assert deployed.sent() == [LEFT_OUT, "What is it?", "A cat", "Its name?"]


@pytest.mark.parametrize("model", MODELS)
def test_an_image_needs_no_words(deployed, model):
    deployed.model.script("Hello.", [Reply((Say("Hi"),))] * 2)
    deployed.follow(deployed.client.submit("Hello.", thread_id="chat", model=model))

    deployed.follow(deployed.client.submit(thread_id="chat", attachments=[{"data": picture()}]))

    assert [part.kind for part in deployed.model.calls[-1].conversation] == ["prompt", "message", "image"]


def test_the_limit_is_exact_and_what_is_not_an_image_is_refused(deployed):
    wrapped = base64.encodebytes(base64.b64decode(picture(1000))).decode()
    assert deployed.ask("Wrapped.", attachments=[{"data": wrapped}]).output_items[0].data == picture(1000)
    assert deployed.ask("Large.", attachments=[{"data": picture(3_000_000)}]).status == "completed"
    with pytest.raises(ApiError, match=r"413 big\.png .* 3,000,000 bytes \(TURNSPEC_MAX_ATTACHMENT_BYTES\)"):
        deployed.client.submit("Larger.", attachments=[{"name": "big.png", "data": picture(3_000_001)}])
    for attachments, cause in [
        ([{"data": picture(start=b"%PDF-")}], "must be a PNG, JPEG, GIF or WebP"),
        ([{"data": ""}], "must be a PNG, JPEG, GIF or WebP"),
        ([{"data": f"data:image/png;base64,{picture()}"}], "no `data:` prefix"),
        ([{"data": "é"}], "must be base64"),
        ([{"data": picture()}] * 21, "at most 20"),
    ]:
        reply = deployed.http.post("/submit", json={"prompt": "Look.", "attachments": attachments})
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
