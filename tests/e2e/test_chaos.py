"""One of each fault; `make bench BENCH=chaos` runs hundreds."""

import random

from tests.harness.chaos import FAULTS, Chaos
from tests.harness.local import digest_under_torchrun


def test_every_kind_of_fault_leaves_the_digest_unchanged(team):
    seed = random.randrange(10**6)
    print("seed", seed)
    chaos = Chaos(team, seed)
    chaos.start("shards")
    for fault in chaos.random.sample([*FAULTS, "worker", "worker"], len(FAULTS) + 2):
        print("striking", fault)
        chaos.strike(fault)
    last_step, digests = chaos.finish()
    assert digests == [digest_under_torchrun(last_step)] * 2
