/* The limits that this process's cgroup, and those above it, put on it. Any thread. */
#pragma once

/* The CPU quota in cores, or INFINITY. */
double cgroup_cores(void);

/* The memory in bytes beyond which it is throttled or killed, or INFINITY. */
double cgroup_memory(void);
