"""The real opencode, cut off from every download, and a scripted model on loopback."""

import json
import platform
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import ROOT, toolchain

SWITCHES = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS")


def binary():
    """The package's own launcher needs an install script, which npm may not have run."""
    toolchain("opencode")
    machine = "x64" if platform.machine() == "x86_64" else "arm64"
    return ROOT / f".toolchains/node_modules/opencode-{sys.platform}-{machine}/bin/opencode"


@contextmanager
def model(script):
    """`script` maps the start of a prompt to the tool calls that answer it. Yields the port, and the prompts so far."""
    prompts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            roles = [message["role"] for message in request["messages"]]
            last = len(roles) - roles[::-1].index("user") - 1
            content = request["messages"][last]["content"]
            prompt = content if isinstance(content, str) else content[0]["text"]
            calls = next((calls for start, calls in script.items() if prompt.lstrip('"').startswith(start)), [])
            step = roles[last:].count("tool") if request.get("tools") else None  # without tools, it wants a title
            prompts.extend([prompt] * (step == 0))
            delta, finish = {"content": "Done."}, "stop"
            if step is not None and step < len(calls):
                function = {"name": calls[step][0], "arguments": json.dumps(calls[step][1])}
                call = {"index": 0, "id": f"call_{len(prompts)}_{step}", "type": "function", "function": function}
                delta, finish = {"tool_calls": [call]}, "tool_calls"
            usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
            chunks = [{"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}]
            chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(f"data: {event}\n\n" for event in [*map(json.dumps, chunks), "[DONE]"]).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, prompts
        finally:
            server.shutdown()


def prepare(project, port):
    """opencode installs a package into each of its folders that seems to lack it, and fetches rg if PATH has none."""
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"http://127.0.0.1:{port}/v1"}}
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "formatter": False,
        "enabled_providers": ["mock"],
        "model": "mock/m1",
        "small_model": "mock/m1",
        "permission": {"edit": "allow", "bash": "allow"},
        "provider": {"mock": provider | {"models": {"m1": {"cost": {"input": 3, "output": 15}}}}},
    }
    own = project.home / ".config/opencode"
    for folder in (own, project.root / ".opencode"):
        (folder / "node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (folder / "package-lock.json").write_text(json.dumps(lock))
        (folder / ".gitignore").write_text("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n")
    (own / "opencode.json").write_text(json.dumps(settings))
    (project.home / "bin").mkdir()
    (project.home / "bin/rg").write_text("#!/bin/sh\nexit 1\n")
    (project.home / "bin/rg").chmod(0o755)
    project.env["PATH"] += f":{project.home / 'bin'}"
    project.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHES}
