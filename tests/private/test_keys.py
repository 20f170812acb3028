import stat
import sys
from datetime import timedelta

import pytest

from linkkit.private import keys


def test_keygen_writes_a_secret_key_and_a_certificate(linkkit, tmp_path):
    result = linkkit("private", "keygen", "Bänk A", "--out", "new/keys")
    assert (result.out, result.err) == ("", "")
    key, certificate = (tmp_path / "new/keys" / f"Bänk A.{extension}" for extension in ("key", "crt"))
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert b"PRIVATE" not in certificate.read_bytes()
    keys.tls_context(certificate, key, [keys.read_certificate(certificate)], server=True)


@pytest.mark.parametrize("file", ["ann.key", "ann.crt"])
def test_keygen_overwrites_nothing(linkkit, tmp_path, file):
    (tmp_path / file).write_text("precious")
    assert f"{file}: already exists" in linkkit("private", "keygen", "ann", status=1).err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {file: "precious"}


@pytest.mark.parametrize("name", ["", "../ann", "a/b", "a\nb", "n" * 65])
def test_a_name_is_no_path(linkkit, tmp_path, name):
    assert "cannot name" in linkkit("private", "keygen", name, status=2).err
    assert not list(tmp_path.iterdir())


def test_an_expired_certificate_is_named(linkkit, parties, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "_LIFETIME", timedelta(hours=-1))
    keys.generate_keys("old", tmp_path)
    parties.edit("roster.toml", "bob.crt", "old.crt")
    assert "old.crt: is valid only" in linkkit(*parties.arguments("pagerank", "ann"), status=1).err


@pytest.mark.parametrize(
    ("key", "problem"),
    [("bob.key", "is not the key of"), ("ann.crt", "is not the key of"), ("gone.key", "No such file")],
)
def test_the_wrong_key_is_named(linkkit, parties, key, problem):
    assert f"{key}: {problem}" in linkkit(*parties.arguments("pagerank", "ann", "--key", key), status=1).err


def test_a_key_that_others_can_read_is_warned_of(linkkit, parties, tmp_path):
    (tmp_path / "cyd.key").chmod(0o644)
    result = linkkit(*parties.arguments("pagerank", "cyd", "--timeout", 0.01), status=1)
    assert "other users can read this key" in result.err


def test_a_missing_extra_is_one_line(linkkit, parties, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpyc.runtime", None)
    assert "pip install '.[private]'" in linkkit(*parties.arguments("hits", "ann"), status=1).err
