/* The log as entries in systemd's journal, each with its priority and its stream. The main thread. */
#pragma once

/* Does nothing unless standard error leads to the journal. Call it before starting threads. */
void journal_take_log(void);
