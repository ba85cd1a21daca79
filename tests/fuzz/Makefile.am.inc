# Built by scripts/fuzz. The programs have no flags of their own for compiling, so they share their objects.
EXTRA_PROGRAMS = tests/fuzz/fuzz tests/fuzz/seeds
FUZZ_SOURCES = $(CONFIG_SOURCES) src/daemon/socket/budget.c src/daemon/socket/request_reader.c \
	src/daemon/streams/options_json.c \
	%D%/bitstream.c %D%/camera.c %D%/config.c %D%/fleet.c %D%/fleet.h %D%/input.h %D%/jpeg.c %D%/options.c \
	%D%/request.c %D%/stand_ins.c %D%/targets.c %D%/targets.h %D%/url.c %D%/wire.c %D%/worker.c
FUZZ_STAND_INS = -Wl,--wrap=access,--wrap=avcodec_open2,--wrap=getgrnam,--wrap=glob

tests_fuzz_fuzz_SOURCES = %D%/main.c $(FUZZ_SOURCES)
tests_fuzz_fuzz_LDADD = $(FLEET_LIBS) $(LDADD)
tests_fuzz_fuzz_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_STAND_INS) -fsanitize=fuzzer

tests_fuzz_seeds_SOURCES = %D%/seeds.c $(FUZZ_SOURCES)
tests_fuzz_seeds_LDADD = $(FLEET_LIBS) $(LDADD)
tests_fuzz_seeds_LDFLAGS = $(AM_LDFLAGS) $(FUZZ_STAND_INS)
