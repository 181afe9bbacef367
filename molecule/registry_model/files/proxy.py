"""An HTTP proxy for a lab node. It alone knows that hidden.test is registry.test."""

from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Forward(BaseHTTPRequestHandler):
    def forward(self):
        upstream = HTTPConnection("registry.test", 5000, timeout=10)
        upstream.request(self.command, urlsplit(self.path).path, headers=dict(self.headers))
        reply = upstream.getresponse()
        self.send_response_only(reply.status)
        for header in reply.getheaders():
            if header[0].lower() not in ("connection", "transfer-encoding"):
                self.send_header(*header)
        self.end_headers()
        self.wfile.write(reply.read())

    do_GET = do_HEAD = forward


ThreadingHTTPServer(("127.0.0.1", 3128), Forward).serve_forever()
