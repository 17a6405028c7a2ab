from turnspec.harness.page.browser import find_browser


def test_a_mac_keeps_chrome_under_applications(tmp_path, monkeypatch):
    chrome = tmp_path / "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    chrome.parent.mkdir(parents=True)
    chrome.touch(mode=0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_browser() == str(chrome)
