"""The pipeline's tests of what a store must keep, with Convex as the store."""

from uuid import uuid4

import pytest

from tests.convex.gateway import running_gateway
from tests.harness.fixtures import redis_url, unconfigured
from tests.pipeline.deployed import deployed, scripted
from tests.pipeline.test_approval import test_a_held_call_outlives_a_restart_and_runs_once_when_allowed
from tests.pipeline.test_attachments import (
    test_an_image_larger_than_the_room_for_history_is_there_for_every_follow_up,
    test_summaries_leave_the_bytes_out_and_the_item_has_them,
)
from tests.pipeline.test_replacing import (
    test_an_edit_takes_the_place_of_a_question_and_all_after_it,
    test_deleting_a_thread_removes_its_replaced_runs_too,
)
from tests.pipeline.test_reused_ids import test_a_deleted_runs_link_does_not_open_a_later_run_of_its_id
from tests.pipeline.test_users import (
    test_each_user_pages_through_their_own_threads,
    test_every_route_is_a_404_to_another_user,
)
from tests.pipeline.upgrading import (
    check_format_1,
    check_format_2,
    unpack_release,
    write_format_1,
    write_format_2,
)

# ruff: noqa: F401, F811 - pytest collects the tests and fixtures that are imported


@pytest.fixture
def store_settings(gateway):
    return {"convex_url": gateway.url, "convex_deploy_key": gateway.key}


@pytest.mark.parametrize(
    ("data_format", "write", "check"),
    [(1, write_format_1, check_format_1), (2, write_format_2, check_format_2)],
)
def test_a_releases_rows_fit_the_schema_and_open_whole(
    deployed, gateway, tmp_path, data_format, write, check
):
    release, namespace = unpack_release(tmp_path, data_format), uuid4().hex
    with running_gateway(release / "convex") as old:
        theirs = {"convex_url": old.url, "convex_deploy_key": old.key, "key_prefix": namespace}
        written = write(release, deployed, **theirs)
        tables = old.control("dump")
    # As a push does, this checks every row against the new schema.
    for table, rows in tables.items():
        for row in rows:
            gateway.control("insert", table=table, row=row)

    check(deployed, written, key_prefix=namespace)

    formats = [row for row in gateway.control("dump")["formats"] if row["namespace"] == namespace]
    assert [row["format"] for row in formats] == [2]
