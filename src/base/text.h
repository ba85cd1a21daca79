/* Makes users' text safe to show. Any thread. */
#pragma once

#include <stddef.h>

/* Copies text as valid UTF-8 on one line: a control character or a stray byte becomes '?'. What does
 * not fit is cut between characters. */
void text_printable(char *out, size_t size, const char *text);

/* How much of a refused value to quote. It stops short of the secrets in a URL that was put in the wrong
 * place. */
int text_quotable(const char *value);
