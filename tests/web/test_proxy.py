"""The page behind a reverse proxy on loopback, as on a Space or under a path of a site."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from known import photo
from visitor import Visitor

from bind.web.server import launch


class Proxy(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if not self.path.startswith(self.server.root):
            return self.send_error(404)
        connection = http.client.HTTPConnection(self.server.behind, timeout=300)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        headers = {**self.headers, "X-Forwarded-Host": self.headers["Host"]}
        connection.request(self.command, self.path.removeprefix(self.server.stripped), body, headers)
        answer = connection.getresponse()
        self.send_response(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        while part := answer.read1():
            self.wfile.write(part)

    do_POST = do_GET


@pytest.mark.parametrize(
    ("root", "strips", "as_url"), [("/bind", True, False), ("/a/b", False, False), ("/gradio", True, True)]
)
def test_the_page_works_under_a_root_path(engine, browser, monkeypatch, root, strips, as_url):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        public = f"http://127.0.0.1:{proxy.server_port}{root}"
        monkeypatch.setenv("GRADIO_ROOT_PATH", public if as_url else root)
        app = launch(engine, quiet=True)
        proxy.root, proxy.stripped, proxy.behind = root, root * strips, urlsplit(app.local_url).netloc
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            with browser.new_context() as context:
                visitor = Visitor(context, f"{public}/")
                visitor.open(photo("coffee"))
                visitor.find("cup")
                assert visitor.counts() == ["cup 1"]
                assert visitor.errors == []
        finally:
            proxy.shutdown()
            app.close()
