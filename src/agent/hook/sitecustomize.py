"""Runs inside each worker's Python, before its script, and must change nothing that the script computes.

It takes itself out of the environment, lets the agent ask for stack dumps, shortens the frameworks' needless waits and,
for a warm start, does the script's leading imports and then waits for the agent's word. It uses the standard library
only, and Python 3.8 or later.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time

TYPE_CHECKING = False  # importing typing would slow every Python that a job starts
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

HOOK_FOLDER = os.path.dirname(os.path.abspath(__file__))
PATH_WITH_HOOK = os.environ.get("PYTHONPATH", "")
LAUNCHER_MODULES = ("torch.distributed.run", "torch.distributed.launch", "accelerate.commands.launch")


def command_line() -> list[str]:
    with open("/proc/self/cmdline", "rb") as words:
        return os.fsdecode(words.read()).split("\0")[:-1]


def is_launcher() -> bool:
    program = os.path.basename(sys.argv[0])
    if program == "-m":
        return command_line()[-len(sys.argv)] in LAUNCHER_MODULES
    return program in ("torchrun", "deepspeed") or (program, *sys.argv[1:2]) == ("accelerate", "launch")


def leave_no_trace() -> None:
    """Restore PYTHONPATH and run the sitecustomize module that this one hides."""
    others = [entry for entry in os.environ.get("PYTHONPATH", "").split(":") if entry != HOOK_FOLDER]
    if others:
        os.environ["PYTHONPATH"] = ":".join(others)
    else:
        os.environ.pop("PYTHONPATH", None)
    sys.path[:] = [entry for entry in sys.path if entry != HOOK_FOLDER]

    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except Exception as error:
        sys.modules["sitecustomize"] = this_module
        if getattr(error, "name", None) != "sitecustomize":
            print(f"Error in sitecustomize: {error!r}", file=sys.stderr)


def dump_stacks_on_request() -> None:
    import faulthandler
    import signal

    faulthandler.register(signal.SIGRTMAX - 3, all_threads=True)


def cut_short_jax_farewell() -> None:
    """After an exception JAX waits five minutes for the other ranks to exit too, while they wait for this one."""
    report = sys.excepthook

    def report_and_leave(*exception: Any) -> None:
        report(*exception)
        if getattr(getattr(sys.modules.get("jax._src.distributed"), "global_state", None), "client", None):
            import threading

            timer = threading.Timer(1, os._exit, [1])
            timer.daemon = True
            timer.start()

    sys.excepthook = report_and_leave


class LightningBars:
    """Sees Lightning being imported, and has Rich draw its bar. On a pipe it would show nothing until the end."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("lightning.pytorch", "pytorch_lightning"):
            os.environ.setdefault("TTY_COMPATIBLE", "1")
            os.environ.setdefault("COLUMNS", "200")  # or the metrics wrap


def is_the_users_own(module: str, folders: list[str]) -> bool:
    """Whether importing it would run the user's code, which may have effects or change before the next start."""
    import importlib.util

    spec = importlib.util.find_spec(module.partition(".")[0])
    if spec is None:
        return True
    places = [spec.origin or "", *(spec.submodule_search_locations or [])]
    installed = ("site-packages", "dist-packages", os.path.dirname(os.__file__))
    return any(place.startswith(tuple(folders)) and not any(part in place for part in installed) for place in places)


def run_leading_imports(script: str) -> bool:
    """Run the imports up to the first other statement. Return whether the script has no others at its top level."""
    import ast

    with open(script, "rb") as source:
        tree = ast.parse(source.read(), script)
    statements = tree.body[1:] if ast.get_docstring(tree) is not None else tree.body
    own_folders = [os.path.join(folder, "") for folder in (sys.path[0], os.getcwd()) if folder != "/"]

    for position, statement in enumerate(statements):
        if isinstance(statement, ast.Import):
            modules = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            modules = [statement.module]
        else:
            return not any(isinstance(later, (ast.Import, ast.ImportFrom)) for later in statements[position:])
        if any(is_the_users_own(module, own_folders) for module in modules):
            return False
        exec(compile(ast.Module([statement], []), script, "exec", dont_inherit=True), {"__name__": "__main__"})
    return True


def wait_until_listening(host: str, port: int) -> None:
    import socket

    give_up_at = time.monotonic() + 10
    while time.monotonic() < give_up_at:
        try:
            socket.create_connection((host, port), timeout=1).close()
            return
        except OSError:
            time.sleep(0.002)


def create_store(original: Callable[..., object], host: str, port: int, rank: int, *args: Any, **kwargs: Any) -> object:
    if rank != 0:
        wait_until_listening(host, port)
    return original(host, port, rank, *args, **kwargs)


def create_jax_client(original: Callable[..., object], address: str, *args: Any, **kwargs: Any) -> object:
    host, _, port = address.rpartition(":")
    wait_until_listening(host.strip("[]"), int(port))
    return original(address, *args, **kwargs)


def join_xgboost_tracker(original: Callable[..., object], **settings: Any) -> object:
    """The tracker complains of a mere probe, so try the real thing, without its pauses."""
    import warnings

    give_up_at = time.monotonic() + 300
    while "dmlc_retry" not in settings and time.monotonic() < give_up_at:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "(?s).*Failed to connect")
                return original(**settings, dmlc_retry=1)
        except ValueError as error:
            if "Failed to connect to the tracker" not in str(error):
                raise
            time.sleep(0.005)
    return original(**settings)


def poll_for_rank_0() -> None:
    """Each of these sleeps for a second or more if its first try comes before rank 0 listens."""
    for module_name, name, wrapper in (
        ("torch.distributed.rendezvous", "_create_c10d_store", create_store),
        ("jaxlib._jax", "get_distributed_runtime_client", create_jax_client),
        ("xgboost.collective", "init", join_xgboost_tracker),
    ):
        module = sys.modules.get(module_name)
        if hasattr(module, name):
            setattr(module, name, functools.partial(wrapper, getattr(module, name)))


@contextlib.contextmanager
def noting_variables(read: set[str]) -> Iterator[None]:
    """Collect the names that are looked up in os.environ, other than by copying all of it."""

    class Listed(str):
        def __reduce__(self) -> tuple[Any, ...]:
            return str, (str(self),)

    class Watched(os._Environ):  # type: ignore[type-arg]
        def __iter__(self) -> Iterator[str]:
            return map(Listed, super().__iter__())

        def __getitem__(self, name: str) -> object:
            if not isinstance(name, Listed):
                read.add(name)
            return super().__getitem__(name)

    os.environ.__class__ = Watched
    try:
        yield
    finally:
        os.environ.__class__ = os._Environ


def holds_a_device() -> bool:
    """Whether an import has started a framework's runtime, which takes GPU memory or fixes the cluster."""
    torch = sys.modules.get("torch.cuda")
    jax = sys.modules.get("jax._src.xla_bridge")
    tensorflow = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    return bool(
        getattr(torch, "_initialized", 0) or getattr(jax, "_backends", 0) or getattr(tensorflow, "_initialized", 0)
    )


def warm_up(script: str, parked: bool) -> None:
    # Python puts the script's folder first only after this module has run.
    script_folder = os.path.dirname(os.path.realpath(script))
    sys.path.insert(0, script_folder)
    try:
        if run_leading_imports(script) and parked and "torch" in sys.modules:
            __import__("torch._dynamo")  # every optimizer's first use imports it
        poll_for_rank_0()
    except Exception:
        pass  # the script will meet the same error, with its own traceback
    finally:
        sys.path.remove(script_folder)


def park(control: int) -> None:
    """Warm up, then block until the agent sends what changes for this attempt."""
    import json
    import select

    os.set_inheritable(control, False)
    read_by_imports: set[str] = set()
    with noting_variables(read_by_imports):
        warm_up(sys.argv[0], parked=not select.select([control], [], [], 0)[0])
    # The agent parks successors only for a worker that has said this.
    if not holds_a_device():
        os.write(control, b"+")
    with open(control, "rb") as stream:
        message = stream.read()
    if not message:
        os._exit(0)
    go = json.loads(message)
    for name, value in go["environment"].items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    interpreter = command_line()[: -len(sys.argv)]
    sys.argv[:] = go.get("argv", sys.argv)
    if read_by_imports & go["environment"].keys():
        # A library holds on to the last attempt's value, so start cold after all.
        os.execve(sys.executable, interpreter + sys.argv, {**os.environ, "PYTHONPATH": PATH_WITH_HOOK})


leave_no_trace()
dump_stacks_on_request()
if "JAX_COORDINATOR_ADDRESS" in os.environ:
    cut_short_jax_farewell()
sys.meta_path.insert(0, LightningBars)
if os.environ.pop("MLT_HOOK_ONE_RANK", None) and is_launcher():
    print("LaunchError: each worker would start ranks of its own; set launch: perNode", file=sys.stderr, flush=True)
    os._exit(1)
if is_launcher():
    os.environ["PYTHONPATH"] = PATH_WITH_HOOK  # for the ranks that it starts
if "MLT_HOOK_CONTROL" in os.environ and sys.argv[0].endswith(".py"):
    park(int(os.environ.pop("MLT_HOOK_CONTROL")))
