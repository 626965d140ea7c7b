"""What the cleaner does for a host that was killed while a candidate ran."""

import os

from hierdebug_core._runner.copy.cleaner import UNRESTORED, clean


def left_behind(tmp_path, *files):
    (folder := tmp_path / "copy").mkdir()
    names = []
    for file in files:
        (backup := folder / file.name).write_text("the user's")
        names += [backup, file]
    (folder / UNRESTORED).write_bytes(b"\0".join(map(os.fsencode, names)))
    return folder


def test_a_file_is_put_back_even_if_its_folder_is_gone(tmp_path):
    folder = left_behind(tmp_path, file := tmp_path / "gone" / "data.txt")
    clean(str(folder))
    assert (file.read_text(), folder.exists()) == ("the user's", False)


def test_one_that_cannot_be_put_back_keeps_its_backup_and_stops_no_other(tmp_path):
    (blocked := tmp_path / "blocked").mkdir()
    folder = left_behind(tmp_path, blocked, other := tmp_path / "other.txt")
    clean(str(folder))
    assert other.read_text() == (folder / "blocked").read_text() == "the user's"
