/* The memory of the cgroup that the agent and its workers share, on cgroup v1 or v2. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t limit;     /* 0 if there is none */
    int64_t capacity;  /* the limit, or the machine's memory */
    int64_t available; /* of that, counting what the page cache would give back */
    int64_t oom_kills;
} Memory;

Memory memory_read(void);
