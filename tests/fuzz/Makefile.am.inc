# Built by scripts/fuzz.
EXTRA_PROGRAMS = tests/fuzz/camera tests/fuzz/config tests/fuzz/wire
tests_fuzz_camera_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_config_SOURCES = tests/fuzz/config.c $(CONFIG_SOURCES)
tests_fuzz_config_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_wire_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
