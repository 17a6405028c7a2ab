"""The SQLite file and the Redis logs that the first release wrote open whole."""

from uuid import uuid4

from tests.pipeline.upgrading import check_it_opens_whole, unpack_release, write_with


def test_format_1_opens_whole_and_is_then_closed_to_the_release_that_knows_no_users(deployed, tmp_path):
    release = unpack_release(tmp_path)
    deployed.stop()
    deployed.settings |= {"data_dir": tmp_path / "theirs", "key_prefix": uuid4().hex}

    check_it_opens_whole(deployed, write_with(release, deployed))

    for untouched, refusal in [
        ({"data_dir": tmp_path / "new"}, "the log is in format 2"),
        ({"key_prefix": uuid4().hex}, "turnspec.sqlite3 is in format 2"),
    ]:
        assert refusal in write_with(release, deployed, **untouched).stderr
