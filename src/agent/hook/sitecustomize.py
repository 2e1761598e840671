"""Runs inside each worker's Python, before its script, and must change nothing but the time.

It takes itself out of the environment, lets the agent ask for stack dumps and, for a warm start, does the script's
leading imports and then waits for the agent's word. It uses the standard library only, and Python 3.8 or later.
"""

from __future__ import annotations

import os
import sys

HOOK_FOLDER = os.path.dirname(os.path.abspath(__file__))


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


def wait_for_rendezvous_host() -> None:
    """Have ranks poll for rank 0's store. PyTorch sleeps up to a second if its first try comes too early."""
    rendezvous = sys.modules.get("torch.distributed.rendezvous")
    create_store = getattr(rendezvous, "_create_c10d_store", None)
    if create_store is None:
        return
    import socket
    import time

    def create_store_when_hosted(host: str, port: int, rank: int, *args: object, **kwargs: object) -> object:
        give_up_at = time.monotonic() + 10
        while rank != 0 and time.monotonic() < give_up_at:
            try:
                socket.create_connection((host, port), timeout=1).close()
                break
            except OSError:
                time.sleep(0.002)
        return create_store(host, port, rank, *args, **kwargs)

    vars(rendezvous)["_create_c10d_store"] = create_store_when_hosted


def warm_up(script: str, parked: bool) -> None:
    # Python puts the script's folder first only after this module has run.
    script_folder = os.path.dirname(os.path.realpath(script))
    sys.path.insert(0, script_folder)
    try:
        if run_leading_imports(script) and parked and "torch" in sys.modules:
            __import__("torch._dynamo")  # every optimizer's first use imports it
        wait_for_rendezvous_host()
    except Exception:
        pass  # the script will meet the same error, with its own traceback
    finally:
        sys.path.remove(script_folder)


def park(control: int) -> None:
    """Warm up, then block until the agent sends what changes for this attempt."""
    import json
    import select

    os.set_inheritable(control, False)
    os.write(control, b"+")
    warm_up(sys.argv[0], parked=not select.select([control], [], [], 0)[0])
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
    sys.argv[:] = go.get("argv", sys.argv)


leave_no_trace()
dump_stacks_on_request()
if "MLT_HOOK_CONTROL" in os.environ and sys.argv[0].endswith(".py"):
    park(int(os.environ.pop("MLT_HOOK_CONTROL")))
