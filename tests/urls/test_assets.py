import pyarrow as pa

from linkkit.urls import assets


def test_many_urls_are_judged_as_each_one_is(monkeypatch):
    monkeypatch.setattr(assets, "_BLOCK", 100)
    endings = [*assets._ENDING.split("|"), "html", "pdf", "xjs", "js/", ""]
    forms = ["http://a.b/c.{}", "http://a.b/c.{}?d", "http://a.b/?c.{}", "http://a.b/c{}", "http://a.{}/"]
    urls = [form.format(case(end)) for end in endings for form in forms for case in (str.lower, str.upper)]
    found = assets.are_assets(pa.array(urls)[1:]).tolist()
    assert found == [assets.is_asset(url) for url in urls[1:]]
    assert 0 < sum(found) < len(found)
