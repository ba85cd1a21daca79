/* libFuzzer's entry. Usage: MVEC_FUZZ_TARGET=NAME tests/fuzz/fuzz [LIBFUZZER_ARGUMENT ...] */
#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static fuzz_target *target;
    const char *name = target ? NULL : getenv("MVEC_FUZZ_TARGET");
    if (name)
        target = fuzz_target_find(name);
    if (!target) {
        fprintf(stderr, "set MVEC_FUZZ_TARGET to one of the names in tests/fuzz/targets.c\n");
        _Exit(2); /* libFuzzer would take exit() for a crash */
    }
    target(data, size);
    return 0;
}
