"""Verifies hookd's signatures and denies force-pushes: SECRET=whsec_… python receiver.py 8080"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook, WebhookVerificationError


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = Webhook(os.environ["SECRET"]).verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.send_error(401)
        command = json.loads(event["context"]["tool_args"]).get("command", "")
        reply = {"result": "deny" if "push --force" in command else "ok", "message": "Open a PR."}
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(json.dumps(reply).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(server.server_port, flush=True)
server.serve_forever()
