"""The merged configuration. The defaults here mean "nothing": every real default is in rules/."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gate.model.agent_settings import Hooks, Quality
from gate.model.command import Confidence, Kind, Scope
from gate.model.finding import Action, Class, Severity
from gate.model.globs import Globs
from gate.model.plan import Method

Predicate = Mapping[str, Any]
Words = tuple[str, ...]
NOTHING = Globs()


@dataclass(frozen=True)
class Rule:
    when: Predicate
    then: Action
    allow: int = 0
    message: str | None = None


@dataclass(frozen=True)
class Waiver:
    when: Predicate
    reason: str
    until: str


@dataclass(frozen=True)
class Allowance:
    when: Predicate
    allow: int = 0


@dataclass(frozen=True)
class Grade:
    class_: Class = Class.OBSERVATION
    severity: Severity = Severity.HIGH


@dataclass(frozen=True)
class Overrides:
    flag: bool = True
    trailer: bool = False


@dataclass(frozen=True)
class Classifier:
    rank: int = 0
    claim: int | None = None
    paths: Globs = NOTHING
    words: Words = ()
    keys: Mapping[str, Words] = field(default_factory=dict)
    otherwise: str | None = None
    fallback: bool = False
    spreads: str | None = None
    only_with: Words | None = None
    code: bool = True
    tests: bool = False
    dependencies: bool = False
    widens: bool = False
    stages: Words = ()
    review: str | None = None


class Reach(StrEnum):
    CHANGED = "changed"
    AFFECTED = "affected"
    WORKSPACE = "workspace"
    DECLARED = "declared"


@dataclass(frozen=True)
class Stage:
    kinds: tuple[Kind, ...]
    order: int = 0
    reach: Reach = Reach.CHANGED
    focus: bool = False
    fallback: Kind | None = None
    otherwise: str | None = None
    required: bool = True


@dataclass(frozen=True)
class Language:
    paths: Globs = NOTHING


@dataclass(frozen=True)
class StatedCommand:
    kind: Kind
    run: Words
    cwd: str = ""
    cost: str | None = None
    timeout: float | None = None
    paths: Globs = NOTHING
    files: Globs = NOTHING
    env: Mapping[str, str] = field(default_factory=dict)
    report: str | None = None


@dataclass(frozen=True)
class Offer:
    """A command that a discovery source yields."""

    kind: Kind
    run: Words = ()
    targets: Words = ()
    if_key: Words = ()
    unless_covered: str | None = None
    cost: str | None = None
    confidence: Confidence = Confidence.MEDIUM
    scope: Scope = Scope.PACKAGE
    files: Globs = NOTHING
    exit_codes: tuple[int, ...] = ()


@dataclass(frozen=True)
class DiscoverySource:
    files: Globs
    reader: str = "exists"
    key: str | None = None
    nested: bool = False
    run: Words = ()
    calls: str | None = None
    hooks: Words = ()
    language: str | None = None
    commands: Mapping[str, Offer] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    file: str
    reader: str = "exists"
    name: Words = ()
    needs: Words = ()
    members: Words = ()
    unless: Globs = NOTHING


@dataclass(frozen=True)
class Manager:
    files: Words = ()
    default: bool = False
    forward: Words = ()


@dataclass(frozen=True)
class Verifier:
    match: str
    kind: Kind
    cost: str | None = None
    language: str | None = None
    runner: str | None = None
    neutral: str | None = None
    names: str | None = None
    in_scripts: bool = False


@dataclass(frozen=True)
class Discovery:
    sources: Mapping[str, DiscoverySource] = field(default_factory=dict)
    manifests: Mapping[str, Manifest] = field(default_factory=dict)
    managers: Mapping[str, Manager] = field(default_factory=dict)
    verifiers: Mapping[str, Verifier] = field(default_factory=dict)
    never: Mapping[str, str] = field(default_factory=dict)
    idle: Mapping[str, str] = field(default_factory=dict)
    wrappers: Mapping[str, str] = field(default_factory=dict)
    interpreter_flags: str = ""
    script_wrappers: Mapping[str, str] = field(default_factory=dict)
    workspace_wide: Mapping[str, str] = field(default_factory=dict)
    not_packages: Globs = NOTHING
    environments: Words = ()


@dataclass(frozen=True)
class Edge:
    paths: Globs
    tests: Globs


@dataclass(frozen=True)
class PythonGraph:
    roots: Words = ()
    loaders: Words = ()
    scanners: Words = ()
    spawners: Words = ()
    package_lists: Words = ()
    entry_keys: Mapping[str, Words] = field(default_factory=dict)
    untraced: Words = ()
    starters: Globs = NOTHING
    variables: Globs = NOTHING


@dataclass(frozen=True)
class TestFiles:
    files: Globs = NOTHING
    imports: Words = ()


@dataclass(frozen=True)
class JavaScriptGraph:
    runners: Mapping[str, TestFiles] = field(default_factory=dict)
    settings: Globs = NOTHING
    loaders: Words = ()
    spawners: Words = ()
    builtins: Words = ()


@dataclass(frozen=True)
class RadiusSettings:
    method: Method = Method.GRAPH
    depth: int | None = None
    recordings: int = 1
    nearly_all: float = 1
    edges: Mapping[str, Edge] = field(default_factory=dict)
    always: Globs = NOTHING
    inert: Globs = NOTHING
    python: PythonGraph = PythonGraph()
    javascript: JavaScriptGraph = JavaScriptGraph()


@dataclass(frozen=True)
class EntryPoints:
    declared: Mapping[str, Words] = field(default_factory=dict)
    paths: Globs = NOTHING
    symbols: Words = ()
    decorators: Words = ()
    named_in: Mapping[str, Words] = field(default_factory=dict)
    steps: bool = False
    covered_by: Words = ()


@dataclass(frozen=True)
class Built:
    outputs: Globs
    sources: Globs
    beside: str | None = None
    paired: bool = False


@dataclass(frozen=True)
class Pins:
    files: Globs
    form: str
    keys: Words = ()


@dataclass(frozen=True)
class Recipe:
    lockfile: str
    run: Words = ()
    makes: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    language: str | None = None


@dataclass(frozen=True)
class Baseline:
    setup: Words = ()
    carry: Globs = NOTHING
    generated: Globs = NOTHING
    built: Mapping[str, Built] = field(default_factory=dict)
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    pins: Mapping[str, Pins] = field(default_factory=dict)
    linked: Words = ()
    unlinked: Globs = NOTHING
    env: Mapping[str, str] = field(default_factory=dict)
    loaders: Mapping[str, Globs] = field(default_factory=dict)


@dataclass(frozen=True)
class Flakes:
    head_failures: int = 1
    base_passes: int = 1
    extend_to: int = 1
    race_failures: int = 1
    sample: int | None = None
    witness_seconds: float = 0


@dataclass(frozen=True)
class Runs:
    timeout: float | None = None
    jobs: int | None = None
    resumes: int = 0
    restarts: int = 0
    hang_factor: float | None = None
    hang_floor: float = 0
    hang_share: float = 0
    keep_logs: int = 1
    keep_bytecode: int = 0
    env: Mapping[str, str] = field(default_factory=dict)
    missing: Mapping[str, str] = field(default_factory=dict)
    undefined: Mapping[str, str] = field(default_factory=dict)
    volatile_env: Globs = NOTHING
    caches: Globs = NOTHING


@dataclass(frozen=True)
class ResultWords:
    pass_: Words = ()
    fail: Words = ()
    skip: Words = ()
    ids: Words = ()
    keys: Words = ()
    scores: Words = ()
    trials: Words = ()
    messages: Words = ()
    footers: Words = ()
    marks: Mapping[str, str] = field(default_factory=dict)
    run_errors: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class LineFormat:
    match: str
    order: int = 0
    tool: str | None = None
    severity: str = "error"
    heading: str | None = None
    place: str | None = None
    more: str | None = None
    ignore: str | None = None
    clean: str | None = None
    partial: str | None = None


@dataclass(frozen=True)
class FindingWords:
    classes: Mapping[str, Class] = field(default_factory=dict)
    severities: Mapping[str, Severity] = field(default_factory=dict)
    closed: Words = ()
    volatile: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, LineFormat] = field(default_factory=dict)


@dataclass(frozen=True)
class ProbeSet:
    paths: Globs
    run: Words
    report: str
    cwd: str = ""
    cost: str | None = None
    timeout: float | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    format: str | None = None
    max_regressions: int = 0
    pass_score: float | None = None
    repeat: int = 1
    min_pass_rate: float = 1


@dataclass(frozen=True)
class Prove:
    dependencies: Words = ()
    caches: Globs = NOTHING
    hashed_bytes: int = 0


@dataclass(frozen=True)
class Evidence:
    accept: Words = ()
    retention_days: float | None = None
    trees: int = 1
    outputs: Globs = NOTHING
    idle_make_flags: str = ""
    skips: str = ""


@dataclass(frozen=True)
class CiHint:
    """One place where a CI system may name the base."""

    commit: str | None = None
    branch: str | None = None
    merge_of: str | None = None
    only_if: str | None = None
    on_trunk: bool = False


@dataclass(frozen=True)
class CiSystem:
    base: tuple[CiHint, ...] = ()
    event: str | None = None
    actor: str | None = None
    marker: str | None = None
    branch: str | None = None
    default: str | None = None
    protected: str | None = None


@dataclass(frozen=True)
class Config:
    base: str | None = None
    python: str | None = None
    default_branches: Words = ()
    ci: Mapping[str, CiSystem] = field(default_factory=dict)
    commands: Mapping[str, StatedCommand] = field(default_factory=dict)
    classifiers: Mapping[str, Classifier] = field(default_factory=dict)
    languages: Mapping[str, Language] = field(default_factory=dict)
    costs: Mapping[str, int] = field(default_factory=dict)
    default_costs: Mapping[str, str] = field(default_factory=dict)
    stages: Mapping[str, Stage] = field(default_factory=dict)
    whole_suite: Words = ()
    discovery: Discovery = Discovery()
    radius: RadiusSettings = RadiusSettings()
    entry_points: Mapping[str, EntryPoints] = field(default_factory=dict)
    baseline: Baseline = Baseline()
    flakes: Flakes = Flakes()
    runs: Runs = Runs()
    probes: Mapping[str, ProbeSet] = field(default_factory=dict)
    results: ResultWords = ResultWords()
    findings: FindingWords = FindingWords()
    evidence: Evidence = Evidence()
    prove: Prove = Prove()
    quality: Quality = field(default_factory=Quality)
    hooks: Hooks = field(default_factory=Hooks)
    grades: Mapping[str, Grade] = field(default_factory=dict)
    rules: Mapping[str, Rule] = field(default_factory=dict)
    waivers: Mapping[str, Waiver] = field(default_factory=dict)
    allowances: Mapping[str, Allowance] = field(default_factory=dict)
    overrides: Overrides = Overrides()

    def language_of(self, path: str) -> str | None:
        return next((name for name, language in self.languages.items() if path in language.paths), None)

    def is_test(self, path: str) -> bool:
        """Whether any classifier of tests matches it."""
        return any(path in one.paths for one in self.classifiers.values() if one.tests)
