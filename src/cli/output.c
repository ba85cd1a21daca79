#include "cli/output.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/print.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

int output_prepare(struct output *output, struct error *error) {
    if (output->json && output->arrows)
        return FAIL(error, EINVAL, "choose one of --json and --arrows");
    char *end = "";
    output->limit = output->count ? strtoll(output->count, &end, 10) : LLONG_MAX;
    if (*end || output->limit < 1)
        return FAIL(error, EINVAL, "count must be a whole number from 1, not '%.*s'",
                    text_quotable(output->count), output->count);
    return 0;
}

int output_field(struct output *output, const mvec_field *field) {
    int status = 0;
    if (output->json)
        status = print_json(stdout, field);
    else
        print_summary(stdout, field);
    if (output->arrows)
        print_arrows(stdout, field);
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = -errno;
    if (status < 0)
        log_error("cannot write the output: %s", strerror(-status));
    output->printed++;
    return status;
}

bool output_is_complete(const struct output *output) {
    return output->printed >= output->limit;
}
