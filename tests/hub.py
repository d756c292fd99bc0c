"""As much of the Hugging Face Hub's HTTP protocol as its client needs to publish and download, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_test"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.created, self.revisions, self.blobs = {}, {}, {}  # by repository; by (repository, revision); by hash
        self.hardware = {}  # by Space
        self.cut_off = self.free = False


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:1000] if self.server.cut_off and len(body) > 10_000 else body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def do_PUT(self):
        body = self.body()
        self.server.blobs[hashlib.sha256(body).hexdigest()] = body
        self.send({})

    def do_POST(self):
        hub, body = self.server, self.body()
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send({"error": "Invalid token"}, 401)
        if self.path == "/api/repos/create":
            fields = json.loads(body)
            if hub.free and fields.get("sdk") == "gradio" and fields.get("hardware") != "zero-a10g":
                return self.send({"error": "Payment required"}, 402)
            hub.created[name := f"{fields['organization']}/{fields['name']}"] = fields
            return self.send({"url": f"{hub.url}/{'spaces/' * (fields.get('type') == 'space')}{name}"})
        if found := re.fullmatch(r"/api/spaces/(.+)/hardware", self.path):
            hub.hardware[found[1]] = json.loads(body)["flavor"]
            return self.send({"stage": "BUILDING"})
        if "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = ["lfs" if path.endswith((".safetensors", ".jpg", ".zip")) else "regular" for path in paths]
            files = [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in zip(paths, modes, strict=True)]
            return self.send({"files": files})
        if self.path.endswith("/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{hub.url}/blob"}}}
            return self.send({"transfer": "basic", "objects": [o | upload for o in json.loads(body)["objects"]]})
        if found := re.fullmatch(r"/api/\w+/(.+)/commit/main", self.path):
            values = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] != "header"]
            files = {v["path"]: hub.blobs[v["oid"]] if "oid" in v else base64.b64decode(v["content"]) for v in values}
            commit = hashlib.sha1(body).hexdigest()
            hub.revisions[found[1], "main"] = hub.revisions[found[1], commit] = commit, files
            return self.send({"commitOid": commit, "commitUrl": f"{hub.url}/{found[1]}/commit/{commit}"})
        self.send({})  # the check of a README's front matter

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path)
        name, kind, revision, file = found.groups() if found else [None] * 4
        if (name, revision or "main") not in self.server.revisions:
            return self.send(
                {}, 404, X_Error_Code="RevisionNotFound" if name in self.server.created else "RepoNotFound"
            )
        commit, files = self.server.revisions[name, revision or "main"]
        hashes = {path: hashlib.sha1(content).hexdigest() for path, content in files.items()}
        if kind == "resolve":
            return self.send(files[file], X_Repo_Commit=commit, ETag=f'"{hashes[file]}"')
        if kind == "tree":
            return self.send([{"type": "file", "path": p, "size": len(files[p]), "oid": hashes[p]} for p in files])
        self.send({"id": name, "sha": commit, "siblings": [{"rfilename": path} for path in files]})

    do_HEAD = do_GET
