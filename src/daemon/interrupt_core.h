/* Keeps threads off a core that is swamped by a GPU's interrupts.
 *
 * NVDEC interrupts one core for each frame. Most kernels do not count that time, so the core looks idle, and
 * the scheduler prefers it for every thread that wakes, where that thread then stalls. The daemon cannot set
 * its clients' affinity. It keeps a thread of its own running there instead, so that the core looks as busy
 * as it is. */
#pragma once

/* Starts a thread for each GPU, which lasts until the program ends. The daemon does without if that fails. */
void interrupt_core_watch(int gpus);
