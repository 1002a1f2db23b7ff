import hashlib
import http.server
import socket
import threading
from pathlib import Path

import huggingface_hub.utils
import pytest

from support.darknet import write_cfg
from support.graphs import built, manifest_of, write_recipe
from trtbuild import Error, UnavailableError
from trtbuild.recipe.fields import File
from trtbuild.store import download
from trtbuild.store.cache import Cache
from trtbuild.store.fetch import Fetcher
from trtbuild.store.journal import Journal, Listener

DATA = bytes(range(256)) * 1000
DIGEST = hashlib.sha256(DATA).hexdigest()


@pytest.fixture
def server(monkeypatch):
    """`plan` has what to do for each request in turn: a status, "cut", "moved" or "no-range". Then it serves."""
    monkeypatch.setattr(download, "_RETRY", download._RETRY.new(backoff_factor=0))
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            found.asked.append(self.headers.get("Range"))
            found.login = self.headers.get("Authorization")
            found.request = (self.path, self.headers.get("Proxy-Authorization"))
            step = found.plan.pop(0) if found.plan else None
            if step == "moved":
                self.send_response(302)
                self.send_header("Location", f"http://localhost:{found.server_port}/moved")
                return self.end_headers()
            start = 0 if step == "no-range" else int(self.headers.get("Range", "bytes=0-")[6:-1])
            if isinstance(step, int) or start >= len(DATA):
                return self.send_error(step or 416)
            self.send_response(206 if start else 200)
            self.send_header("Content-Range", f"bytes {start}-{len(DATA) - 1}/{len(DATA)}")
            self.send_header("Content-Length", str(len(DATA) - start))
            self.end_headers()
            self.wfile.write(DATA[start : {"cut": start + 10_000, "empty": 0}.get(step)])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as found:
        found.plan, found.asked, found.url = [], [], f"http://127.0.0.1:{found.server_port}/a model.bin"
        threading.Thread(target=found.serve_forever, args=[0.01], daemon=True).start()
        yield found
        found.shutdown()


def fetch(url, sha256=DIGEST, offline=False, listener=None):
    cache = Cache(Path("cache").absolute(), Journal(listener or Listener()), "")
    return Fetcher(cache, Path(), offline).fetch(File(url=url, sha256=sha256)).path


def test_a_download_shows_progress_and_is_cached(server):
    seen = []
    listener = type("Seen", (Listener,), {"progress": lambda _, *event: seen.append(event)})()
    assert fetch(server.url, listener=listener).read_bytes() == DATA
    assert seen[-1] == ("a model.bin", len(DATA), len(DATA))
    assert fetch(server.url, offline=True).read_bytes() == DATA
    assert len(server.asked) == 1


def test_it_is_retried_and_resumed(server):
    server.plan = [503, "cut", 500, "cut", "cut", "cut", "cut"]
    assert fetch(server.url).read_bytes() == DATA
    assert server.asked == [None, None, "bytes=10000-", *(f"bytes={n}0000-" for n in range(1, 6))]


@pytest.mark.parametrize("then", [[], ["no-range"]])
def test_a_later_run_goes_on_where_one_gave_up(server, then):
    server.plan = ["cut", 404, *then]
    with pytest.raises(UnavailableError, match="HTTP 404"):
        fetch(server.url)
    assert fetch(server.url).read_bytes() == DATA
    assert server.asked[2:] == ["bytes=10000-"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a model.bin", b"x"), ("a model.bin.partial", b"x"), ("a model.bin.partial", DATA * 2)],
    ids=range(3),
)
def test_damage_in_the_cache_is_replaced(server, name, content):
    path = fetch(server.url)
    path.unlink()
    path.with_name(name).write_bytes(content)
    assert fetch(server.url).read_bytes() == DATA


def test_retries_end(server):
    server.plan = [503] * 9
    with pytest.raises(UnavailableError, match="HTTP 503"):
        fetch(server.url)
    assert len(server.asked) == 4


def test_offline_opens_no_connection_and_a_mirror_stands_in(server, monkeypatch):
    monkeypatch.setenv("BUILD_ENGINE_MIRROR", "nowhere:.")
    Path("a model.bin").write_bytes(b"another file")
    with pytest.raises(UnavailableError, match="offline"):
        fetch(server.url, offline=True)
    Path("a model.bin").write_bytes(DATA)
    assert fetch(server.url, offline=True).read_bytes() == DATA
    assert server.asked == []


def test_credentials_come_from_netrc(server, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path(".netrc").write_text("machine 127.0.0.1 login me password secret\n")
    Path(".netrc").chmod(0o600)
    fetch(server.url)
    assert server.login == "Basic bWU6c2VjcmV0"
    server.plan = ["moved"]
    download.download(server.url, Path("again"), lambda *_: None)
    assert (server.request[0], server.login, Path("again").read_bytes()) == ("/moved", None, DATA)


def test_the_proxy_and_its_login_come_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "elsewhere")
    monkeypatch.setenv("http_proxy", f"http://me:s%65cret@127.0.0.1:{server.server_port}")
    assert fetch(server.url).read_bytes() == DATA
    assert server.request == (server.url.replace(" ", "%20"), "Basic bWU6c2VjcmV0")


@pytest.mark.parametrize(("step", "words"), [("empty", "connection broke after 0 bytes"), ("moved", "without end")])
def test_a_server_that_never_delivers_is_given_up(server, step, words):
    server.plan = [step] * 20
    with pytest.raises(UnavailableError, match=words):
        fetch(server.url)


def test_a_wrong_digest_keeps_nothing(server):
    with pytest.raises(Error, match=f"(?s){'0' * 64}.*{DIGEST}"):
        fetch(server.url, "0" * 64)
    assert [path for path in Path("cache").rglob("*") if path.is_file()] == []


def darknet_recipe(url, fallback):
    write_cfg("[conv] filters=4 activation=leaky")
    write_recipe(source=f"{{kind: darknet, cfg: net.cfg, weights: {{url: '{url}', sha256: {'0' * 64}{fallback}}}}}")


def test_unreachable_weights_give_a_marked_bundle_only_if_the_recipe_says_so(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/net.weights"
        darknet_recipe(url, "")
        assert "Connection refused" in cli("recipe.yaml", code=3).stderr
        darknet_recipe(url, ", if_unreachable: untrained")
        for _ in ("cold", "cached"):
            assert built(cli)["warnings"][0].startswith("UNTRAINED WEIGHTS")
    assert manifest_of()["untrained"]
    cli("verify", "artifacts/net/rtx", code=1)
    cli("verify", "artifacts/net/rtx", "--allow-untrained")


def test_a_wrong_digest_never_falls_back(cli, server):
    darknet_recipe(server.url, ", if_unreachable: untrained")
    assert "not the file that the recipe pins" in cli("recipe.yaml", code=1).stderr
    assert not Path("artifacts").exists()


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [("ProxyError", "407 Proxy Authentication Required", "407 Proxy"), ("ReadTimeout", "", "ReadTimeout")],
)
def test_the_hubs_proxy_and_timeout_errors_are_a_failed_download(monkeypatch, kind, text, cause):
    def fail(*_, **__):
        raise getattr(huggingface_hub.utils.httpx, kind)(text)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(UnavailableError, match=f"(?s)cannot fetch hf://owner/net/net.onnx.*{cause}"):
        fetch("hf://owner/net/net.onnx", sha256=None)
