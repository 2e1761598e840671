"""Faults at random moments, against a job that saves so often that most of them land in a save or an upload."""

import collections
import os
import random
import signal
import time

from tests.harness.local import digests
from tests.harness.tools import stop, wait_for

JOB = "chaos"
FAULTS = {"worker": 8, "agent": 1, "pod": 3, "node": 1, "operator": 2, "api server": 1, "minio": 3}


class Chaos:
    def __init__(self, team, seed):
        self.team, self.cluster = team, team.cluster
        self.random = random.Random(seed)
        self.done = collections.Counter()

    def start(self, layout):
        """The job runs until `finish` names its last step, in a file that all nodes see."""
        self.stop_file = self.team.folder / "signals" / "last-step"
        self.stop_file.parent.mkdir()
        options = ("--layout", layout, "--save-every", 5, "--save-seconds", 0.04, "--stop-file", self.stop_file)
        self.team.submit_python(
            JOB, "regression.py", *options, nodes=2, shared=self.stop_file.parent, recovery={"maxRestarts": 10}
        )
        self.wait_for_progress()

    def wait_for_progress(self):
        """Until a checkpoint newer than any so far is in the store."""
        before = self.team.status(JOB).get("gang", {}).get("sequence", 0)

        def has_progressed(status):
            uri = status.get("checkpoint", {}).get("uri", "/0_")
            return status["phase"] == "Running" and int(uri.rpartition("/")[2].partition("_")[0]) > before + 1

        return self.team.wait(JOB, has_progressed, timeout=400)

    def strike(self, fault):
        time.sleep(self.random.uniform(0, 0.3))
        getattr(self, f"kill_{fault.replace(' ', '_')}")()
        self.done[fault] += 1
        self.wait_for_progress()

    def strike_at_random(self):
        self.strike(self.random.choices(list(FAULTS), list(FAULTS.values()))[0])

    def kill_worker(self):
        if pid := self.team.worker_pid(self.random.randrange(2)):
            os.kill(pid, signal.SIGKILL)

    def kill_agent(self):
        self.team.kill_agent(self.random.randrange(2))

    def kill_pod(self):
        pod = self.random.choice(list(self.team.pods(JOB).values()))["metadata"]["name"]
        self.team.kubectl(
            "delete", "pod", pod, "--wait=false", *self.random.choice([(), ("--force", "--grace-period=0")])
        )

    def kill_node(self):
        name = self.random.choice(
            [name for pod in self.team.pods(JOB).values() if (name := pod["spec"]["nodeName"]) != "node1"]
        )
        self.cluster.nodes[name].crash()
        self.wait_for_progress()
        self.cluster.nodes[name].start()
        self.cluster.wait_until_ready(name)

    def during_outage(self):
        """Half the time a worker dies too, so that its restart has to wait and catch up."""
        victim = self.victim if self.random.random() < 0.5 else None
        if victim:
            os.kill(victim, signal.SIGKILL)
        time.sleep(self.random.uniform(0.2, 2))

    def choose_victim(self):
        self.victim = self.team.worker_pid(self.random.randrange(2))

    def kill_operator(self):
        self.choose_victim()
        self.cluster.crash_operator()
        self.during_outage()

    def kill_api_server(self):
        self.choose_victim()
        stop(self.cluster.servers["kube-apiserver"])
        self.during_outage()
        self.cluster.start_api_server()

    def kill_minio(self):
        self.choose_victim()
        self.cluster.minio.stop()
        self.during_outage()
        self.cluster.minio.start()

    def finish(self):
        """Return the last step and the digests that the ranks ended with."""
        last_step = self.wait_for_progress()["checkpoint"]["step"] + 150
        self.stop_file.with_suffix(".new").write_text(str(last_step))
        self.stop_file.with_suffix(".new").rename(self.stop_file)
        self.team.wait(JOB, "Succeeded")
        wait_for(lambda: len(digests(self.team.logs(JOB, "--stored"))) == 2, "the last logs to be stored")
        log = self.team.logs(JOB, "--stored")
        assert "TORN" not in log and "failed reading zip" not in log, "a torn checkpoint was restored"
        return last_step, digests(log)
