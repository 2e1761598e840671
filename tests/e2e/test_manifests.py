"""Bad input: exit status 2, a message with the file, line and field, and nothing created."""

import json

import pytest
import yaml

from tests.harness.tools import CLOUD_PREFIX, MLT, ROOT, run

HEAD = "apiVersion: mlt.dev/v1alpha1\nkind: MLTraining\nmetadata: {name: job}\nspec:\n"
JOB = HEAD + "  command: [echo, hello]\n"
BUILT_IN = HEAD + "  modelType: Neural Network\n  trainingData: s3://bucket/data\n"
BOMB = "".join(f"  a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(9))
EXAMPLES = [path for path in sorted(ROOT.glob("examples/**/*.yaml")) if "\nkind: MLTraining" in path.read_text()]

MISTAKES = {
    "misspelt field": (JOB + "  nodse: 2\n", ':6: spec.nodse: unknown name; did you mean "nodes"?'),
    "snake case": (JOB + "  training_data: x\n", 'did you mean "trainingData"?'),
    "other version": (JOB.replace("v1alpha1", "v1"), ':1: apiVersion: is mlt.dev/v1; did you mean "mlt.dev/v1alpha1"?'),
    "other kind": (JOB.replace("MLTraining", "Job"), ":2: kind: is Job"),
    "wrong type": (JOB + "  nodes: two\n", ':6: spec.nodes: must be a whole number, not "two"'),
    "out of range": (JOB + "  nodes: 0\n", ":6: spec.nodes: must be at least 1"),
    "nested field": (JOB + "  inputs:\n    - name: a\n      url: b\n", ":8: spec.inputs[0].url: unknown name"),
    "no command": (HEAD + "  nodes: 2\n", ":4: spec: needs a command or a modelType"),
    "command as text": (HEAD + "  command: python train.py\n", ":5: spec.command: must be a list"),
    "command in one word": (HEAD + "  command: [python train.py]\n", "no shell splits it"),
    "near reference": (HEAD + "  command: [x, $(checkpointdir)]\n", "did you mean $(checkpointDir)?"),
    "unknown runtime": (HEAD + "  modelType: Forest\n", 'unknown runtime "Forest"; valid: '),
    "unknown hyperparameter": (
        BUILT_IN + "  hyperparameters: {lr: 1}\n",
        "Valid here: learningRate, batchSize, epochs",
    ),
    "bad hyperparameter": (BUILT_IN + "  hyperparameters: {learningRate: 0}\n", "must be more than 0"),
    "runtime without data": (HEAD + "  modelType: neural-network\n", "spec.trainingData: is required"),
    "memory without unit": (JOB + "  resources: {memory: 16}\n", 'spec.resources.memory: "16" is not a size'),
    "misspelt resource": (JOB + "  resources: {gpus: 1}\n", 'did you mean "gpu"?'),
    "duration without unit": (JOB + "  deadline: 48\n", "is not a duration"),
    "bad scheme": (JOB + "  trainingData: s3:/bucket\n", "needs :// after its scheme"),
    "reserved variable": (JOB + "  env: {RANK: 1}\n", "spec.env.RANK: is set by mlt"),
    "upper-case name": (JOB.replace("name: job", "name: Job"), ':3: metadata.name: "Job" is not a name'),
    "long name": (JOB.replace("name: job", "name: " + "a" * 64), "has 64 characters; the limit is 63"),
    "repeated key": (JOB + "  command: [x]\n", ':6: "command" is already set on line 5'),
    "tab": (JOB + "\tnodes: 2\n", ":6: a tab"),
    "fence": (f"```yaml\n{JOB}```\n", ":1: a backtick"),
    "no-break space": (JOB.replace("kind: ", "kind:\u00a0"), ":2: a no-break space"),
    "unclosed list": (HEAD + "  command: [a, b\n", "from line 5"),
    "two documents": (JOB + "---\n" + JOB, ":7: a second document"),
    "empty": ("# nothing\n", "the file is empty"),
    "too large": (JOB + "# " + "x" * 600_000, "larger than the limit of 512"),
    "too deep": (JOB + "  hyperparameters: {a: " + "[" * 100_000 + "}\n", "deeper than the limit of 64"),
    "alias bomb": (JOB + "  a0: &a0 x\n" + BOMB, "aliases expand to more than the limit"),
}


@pytest.mark.parametrize(("text", "message"), MISTAKES.values(), ids=MISTAKES.keys())
def test_a_mistake_is_named_and_nothing_is_created(tmp_path, text, message):
    path = tmp_path / "job.yaml"
    path.write_text(text)
    for command in ("validate", "run", "submit"):
        done = run(MLT, command, path, check=False)
        assert (done.returncode, done.stdout) == (2, "")
        assert str(path) in done.stderr
        assert message in done.stderr
    assert list(tmp_path.iterdir()) == [path]


SAVED_AS = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "markers": lambda text: f"---\n{text}...\n---\n".encode(),
    "empty fields": lambda text: f"{text}  env:\n  nodes: ~\nstatus: {{phase: Failed}}".encode(),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS.keys())
def test_a_manifest_means_the_same_however_it_was_saved(tmp_path, save):
    text = JOB + "  image: été\n"
    (tmp_path / "job.yaml").write_bytes(save(text))
    assert (
        run(MLT, "submit", "--dry-run", tmp_path / "job.yaml").stdout
        == run(MLT, "submit", "--dry-run", "-", input=text).stdout
    )


def test_missing_local_data_is_bad_input(workspace):
    done = workspace.run(command=["true"], trainingData="absent", check=False)
    assert done.returncode == 2
    assert "spec.trainingData: there is no file or folder" in done.stderr


@pytest.mark.parametrize(
    "words", [["sumbit"], ["run"], ["run", "--bogus", "x"], ["run", "absent.yaml"], ["wait", "x", "--timeout=5"]]
)
def test_a_wrong_command_line_is_bad_input(words):
    assert run(MLT, *words, check=False).returncode == 2


def test_the_examples_are_valid():
    assert run(MLT, "validate", *EXAMPLES).stdout.count("is valid") == len(EXAMPLES) > 1


def test_the_reference_page_matches_the_schema():
    assert run("python", ROOT / "scripts/manifest_reference.py").stdout in (ROOT / "docs/manifest.md").read_text()


def test_the_editors_schema_accepts_the_examples_and_marks_mistakes():
    check = """
import json, sys, jsonschema
schema, documents = json.load(sys.stdin)
jsonschema.Draft7Validator.check_schema(schema)
print(json.dumps([jsonschema.Draft7Validator(schema).is_valid(document) for document in documents]))
"""
    good = [path.read_text() for path in EXAMPLES] + [JOB.replace("name: job", "name: job, labels: {a: b}")]
    names = ("misspelt field", "other kind", "wrong type", "out of range", "nested field", "command as text")
    bad = [MISTAKES[name][0] for name in names]
    both = json.dumps([json.loads(run(MLT, "schema").stdout), [yaml.safe_load(text) for text in good + bad]])
    verdicts = json.loads(run(CLOUD_PREFIX / "bin/python", "-c", check, input=both).stdout)
    assert verdicts == [True] * len(good) + [False] * len(bad)


def with_set(text, *assignments, **options):
    return run(MLT, "submit", "--dry-run", "-", *(f"--set={one}" for one in assignments), input=text, **options)


def test_set_means_the_same_as_editing_the_file():
    before = JOB + "  image: a\n  hyperparameters: &shared {lr: 1, beta1: 2}\n  env: *shared\n  deadline: 1h\n"
    after = HEAD.replace("job", "other") + (
        "  command: [echo, 'a: b #c', '010']\n  image: a\n  hyperparameters: {lr: 1.10, beta1: 2, beta2: [1, x]}\n"
        "  env: {lr: 1, beta1: 2, EMPTY: ''}\n  nodeSelector: {a.b/c: 'no'}\n  suspend: true\n"
    )
    assignments = (
        *("metadata.name=other", "command[1]=a: b #c", "spec.command[2]=010", "hyperparameters.lr=1.10"),
        *("hyperparameters.beta2=[1, x]", "env.EMPTY=", "deadline=null", r"nodeSelector.a\.b/c=no", "suspend=yes"),
    )
    assert with_set(before, *assignments).stdout == with_set(after).stdout


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("nodes=two", '--set: spec.nodes: must be a whole number, not "two"'),
        ("recovery.maxRestart=1", "--set: spec.recovery.maxRestart: unknown name; did you mean"),
        ("hyperparameters.learning_rate=1", 'did you mean "learningRate"?'),
        ("command[5]=x", "an index from 0 to 2"),
        ("image.tag=x", "is a single value"),
        ("command=[a", "its value"),
        ("nodes", "takes FIELD=VALUE"),
        ("a..b=1", "takes FIELD=VALUE"),
        ("a." * 100 + "a=1", "deeper than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_set_is_named(assignment, message):
    done = with_set(JOB + "  image: a\n  hyperparameters: {learningRate: 1}\n", assignment, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
