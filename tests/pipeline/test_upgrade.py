"""The SQLite file and the Redis logs that each release wrote open whole."""

from uuid import uuid4

from tests.pipeline.upgrading import (
    check_format_1,
    check_format_2,
    unpack_release,
    write_format_1,
    write_format_2,
)


def test_format_1_opens_whole_and_is_then_closed_to_the_release_that_knows_no_users(deployed, tmp_path):
    release = unpack_release(tmp_path, 1)
    deployed.stop()
    deployed.settings |= {"data_dir": tmp_path / "theirs", "key_prefix": uuid4().hex}

    check_format_1(deployed, write_format_1(release, deployed))

    for untouched, refusal in [
        ({"data_dir": tmp_path / "new"}, "the log is in format 2"),
        ({"key_prefix": uuid4().hex}, "turnspec.sqlite3 is in format 2"),
    ]:
        assert refusal in write_format_1(release, deployed, **untouched).stderr


def test_format_2_opens_whole(deployed, tmp_path):
    deployed.stop()
    deployed.settings |= {"data_dir": tmp_path / "theirs", "key_prefix": uuid4().hex}

    check_format_2(deployed, write_format_2(unpack_release(tmp_path, 2), deployed))
