import os

from cortexfit.storage import digests


def test_edit_that_preserves_size_and_mtime_changes_digest(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "MIN_MEMOISED_AGE_NS", 0)
    memo_directory = tmp_path / "memo"
    file = tmp_path / "data.txt"
    file.write_text("one")
    original_digests = digests.digest_files(tmp_path, [file.name], memo_directory)
    assert any(memo_directory.iterdir())
    original_status = file.stat()

    while file.stat().st_ctime_ns == original_status.st_ctime_ns:  # Until the clock ticks.
        file.write_text("two")
        os.utime(file, ns=(original_status.st_atime_ns, original_status.st_mtime_ns))

    assert digests.digest_files(tmp_path, [file.name], memo_directory) != original_digests
