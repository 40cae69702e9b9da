"""Just enough of GitHub Actions and GitLab CI to run the shipped recipes, each job on what looks like a new machine.

Their scripts run as they are written, except for the lines that install things. Caches and artifacts follow each system's
documented rules, and a server on loopback stands in for its API.
"""

import json
import re
import shutil
import sysconfig
import threading
import venv
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from harness import ROOT, Project
from ruamel.yaml import YAML

_INSTALLS = re.compile(r"pipx? install|/pip\"? install")
_numbers = count(1)


@dataclass
class Pipeline:
    """What came of one."""

    passed: bool = True
    log: str = ""
    artifacts: dict = field(default_factory=dict)

    @property
    def ran(self):
        """The number of tests in each job that ran any."""
        return [int(number) for number in re.findall(r"(\d+) tests? at the head", self.log)]


class System:
    def __init__(self, project, recipe):
        self.project, self.recipe, self.api = project, YAML(typ="safe").load(ROOT / recipe), ""
        project.with_gate_on_path()

    @contextmanager
    def serving(self):
        system = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                body = system.answer(url.path, dict(parse_qsl(url.query)))
                self.send_response(404 if body is None else 200)
                self.end_headers()
                self.wfile.write(body or b"")

            def log_message(self, *arguments):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            self.api = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()

    def machine(self, branch, has_packages):
        """A clone of one commit, with its own temporary folder and virtual environment."""
        folder = self.project.home / f"machine{next(_numbers)}"
        folder.mkdir()
        job = Project(folder)
        job.git("clone", "-q", "--depth=1", "--branch", branch, self.project.root.as_uri(), ".")
        environment = job.temp / "venv"
        venv.create(environment, symlinks=True)
        if has_packages:
            self.install(job, environment)
        job.env = self.project.env | {"PATH": f"{environment}/bin:{self.project.env['PATH']}", "TMPDIR": str(job.temp)}
        job.env |= {"CI": "true", "HOSTNAME": folder.name} | ({"VIRTUAL_ENV": str(environment)} if has_packages else {})
        return job

    def install(self, job, environment):
        (site,) = environment.glob("lib/*/site-packages")
        (site / "tools.pth").write_text(sysconfig.get_path("purelib") + "\n")

    def shell(self, job, script, env, pipeline):
        done = job.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script, env=env)
        pipeline.log += done.out + done.err
        return done.code == 0

    def sha(self, name):
        return self.project.git("rev-parse", name).strip()


class GitHub(System):
    def __init__(self, project, recipe, shards=2):
        super().__init__(project, recipe)
        self.shards, self.caches = shards, defaultdict(dict)  # by ref, then by key, oldest first

    def answer(self, path, query):
        found = [key for key in self.caches[query["ref"]] if key.startswith(query["key"])]
        return json.dumps({"total_count": len(found)}).encode()

    def push(self):
        return self.run("main", "push", "refs/heads/main", {"ref": "refs/heads/main", "before": self.sha("main~")})

    def request(self, branch, name="pull_request", ref="refs/pull/1/merge"):
        event = {"pull_request": {"head": {"sha": self.sha(branch)}, "base": {"sha": self.sha("main")}}}
        return self.run(branch, name, ref, event)

    def run(self, branch, event_name, ref, event):
        pipeline, run_id = Pipeline(), next(_numbers)
        event["repository"] = {"default_branch": "main"}
        jobs = self.recipe.get("jobs") or {"gate": self.recipe["runs"]}
        for name, stated in jobs.items():
            for index in range(self.shards if "strategy" in stated else 1):
                job = self.machine(branch, has_packages=name != "verdict")
                (job.temp / "gate").symlink_to(self.project.home)
                (job.temp / "event.json").write_text(json.dumps(event))
                job.env |= {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_NAME": event_name, "GITHUB_REF": ref}
                job.env |= {"GITHUB_RUN_ID": str(run_id), "GITHUB_SHA": self.sha(branch), "GITHUB_REPOSITORY": "a/b"}
                job.env |= {"GITHUB_EVENT_PATH": str(job.temp / "event.json"), "GITHUB_API_URL": self.api}
                job.env |= {"RUNNER_TEMP": str(job.temp), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
                values = {f"inputs.{key}": spec["default"] for key, spec in self.recipe.get("inputs", {}).items()}
                values |= {"github.event_name": event_name, "github.event.repository.default_branch": "main"}
                values |= {"github.run_id": run_id, "github.run_attempt": 1, "github.job": name}
                values |= {"matrix.shard": index + 1, "strategy.job-total": self.shards, "runner.temp": job.temp}
                pipeline.passed = self._steps(job, stated["steps"], defaultdict(str, values), pipeline)
        return pipeline

    def _steps(self, job, steps, values, pipeline):
        passed = True
        for step in steps:
            condition = step.get("if", "1").removeprefix("${{").removesuffix("}}")
            if not ((passed or "cancelled()" in condition) and _evaluate(condition, values)):
                continue
            if _INSTALLS.search(step.get("run", "")):
                continue
            output = job.temp / f"output{next(_numbers)}"
            output.touch()
            if "run" in step:
                env = {key: _expand(text, values) for key, text in step.get("env", {}).items()}
                worked = self.shell(job, _expand(step["run"], values), env | {"GITHUB_OUTPUT": str(output)}, pipeline)
                values[f"steps.{step.get('id')}.outcome"] = "success" if worked else "failure"
                passed = passed and (worked or step.get("continue-on-error", False))
            else:
                inputs = {key: _expand(str(text), values) for key, text in step.get("with", {}).items()}
                self._use(step["uses"].partition("@")[0], inputs, job.env["GITHUB_REF"], output, pipeline)
            for line in output.read_text().splitlines():
                key, _, value = line.partition("=")
                values[f"steps.{step['id']}.outputs.{key}"] = value
        return passed

    def _use(self, action, inputs, ref, output, pipeline):
        path = Path(inputs.get("path", ""))
        if action == "actions/cache/save" and path.exists():
            self.caches[ref].setdefault(inputs["key"], path.read_bytes())
        elif action == "actions/cache/restore":
            for scope in (self.caches[ref], self.caches["refs/heads/main"]):
                if keys := [key for key in scope if key.startswith(inputs["restore-keys"])]:
                    path.parent.mkdir(exist_ok=True)
                    path.write_bytes(scope[keys[-1]])
                    output.write_text(f"cache-matched-key={keys[-1]}\n")
                    return
        elif action == "actions/upload-artifact":
            pipeline.artifacts[inputs["name"]] = path
        elif action == "actions/download-artifact":
            for name, source in pipeline.artifacts.items():
                if Path(name).match(inputs.get("name") or inputs["pattern"]):
                    shutil.copytree(source, path, dirs_exist_ok=True)


def _evaluate(expression, values):
    def translated(match):
        return {"&&": " and ", "||": " or ", "!": " not "}.get(match[0]) or (
            match[0] if match[0].startswith("'") else f"values[{match[0]!r}]"
        )

    functions = {"cancelled": lambda: False, "contains": lambda text, part: part in text, "format": str.format}
    source = re.sub(r"'[^']*'|&&|\|\||!(?!=)|[a-z]+\.[\w.-]+", translated, expression)
    return eval(source.strip(), {"values": values, **functions})


def _expand(text, values):
    return re.sub(r"\$\{\{(.*?)}}", lambda match: str(_evaluate(match[1], values)), text)


class GitLab(System):
    def __init__(self, project, recipe, shards=2):
        super().__init__(project, recipe)
        self.shards, self.caches = shards, defaultdict(dict)  # by whether they are protected, then by key
        self.latest = {}  # the artifacts of each job, in the default branch's last pipeline that passed

    def answer(self, path, query):
        file = self.latest.get(query["job"], {}).get(path.partition("/artifacts/main/raw/")[2])
        return file.read_bytes() if file else None

    def push(self):
        env = {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": self.sha("main~")}
        pipeline = self.run("main", env)
        if pipeline.passed:
            self.latest = pipeline.artifacts
        return pipeline

    def request(self, branch):
        env = {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.sha("main")}
        return self.run(branch, env | {"CI_MERGE_REQUEST_PROJECT_ID": "1"})

    def run(self, branch, env):
        pipeline = Pipeline()
        env |= {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_SHA": self.sha(branch)}
        env |= {"CI_PIPELINE_ID": str(next(_numbers)), "CI_API_V4_URL": self.api}
        for name, stated in self.recipe.items():
            if name.startswith(".") or "script" not in stated or not _applies(stated.get("rules"), env):
                continue
            shared = self.recipe.get(stated.get("extends"), {})
            paths = (shared.get("artifacts", {}) | stated.get("artifacts", {})).get("paths", ())
            earlier = {path: file for files in pipeline.artifacts.values() for path, file in files.items()}
            for index in range(self.shards if "parallel" in stated else 1):
                job = self.machine(branch, has_packages=shared.get("stage") != "verdict")
                job.env |= env | {"CI_NODE_INDEX": str(index + 1), "CI_NODE_TOTAL": str(self.shards)}
                job.env |= {"CI_PROJECT_DIR": str(job.root), "CI_JOB_TOKEN": f"token-{next(_numbers)}-of-a-job"}
                cache, store = stated.get("cache") or {"policy": ""}, self.caches[branch == "main"]
                restored = store.get(cache["key"], {}) if "pull" in cache["policy"] else {}
                job.write({path: file.read_bytes() for path, file in (restored | earlier).items()})
                script = "\n".join(line for line in stated["script"] if not _INSTALLS.search(line))
                pipeline.passed = self.shell(job, script, {}, pipeline)
                if "push" in cache["policy"] and (pipeline.passed or cache.get("when") == "always"):
                    store[cache["key"]] = _files(job, cache["paths"])
                pipeline.artifacts.setdefault(name, {}).update(_files(job, paths))
        return pipeline


def _applies(rules, env):
    def holds(condition):
        left, right = (env.get(word[1:]) if word[0] == "$" else word.strip('"') for word in condition.split(" == "))
        return left == right

    return not rules or any(holds(rule["if"]) for rule in rules)


def _files(job, paths):
    found = (file for path in paths for file in (job.root / path, *(job.root / path).glob("*")) if file.is_file())
    return {file.relative_to(job.root).as_posix(): file for file in found}
