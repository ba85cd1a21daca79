noinst_PROGRAMS = bench/bare_writes bench/cameras bench/decode bench/encoder bench/filter bench/scene \
	bench/search bench/subscriber
bench_cameras_SOURCES = bench/cameras.c bench/clip.c bench/clip.h
bench_decode_SOURCES = bench/clip.c bench/clip.h bench/decode.c
bench_encoder_SOURCES = bench/delays.h bench/encoder.c
bench_filter_LDADD = libmvec-client.la libcore.la
bench_filter_LDFLAGS = $(AM_LDFLAGS) -no-install
bench_scene_SOURCES = bench/scene.c src/cli/interrupt.c src/cli/local_run.c src/cli/output/progress.c
bench_search_SOURCES = bench/ceiling.c bench/ceiling.h bench/kernel_rate.c bench/kernel_rate.h bench/search.c
EXTRA_DIST += bench/accuracy.py bench/capacity.py bench/ceiling.cu bench/cpu_peers.py bench/delivery.py \
	bench/encoders.py bench/changes.py bench/isolation.py bench/live.py bench/pairs.py bench/plot.py bench/rig.py \
	bench/searches.py bench/study.cu bench/suite.py bench/x265_gain.py bench/events.py bench/fleet.py bench/cuts.py \
	bench/generated_pairs.py bench/denoising.py bench/objects.py bench/pictures.py
CLEANFILES += bench/ceiling.fatbin $(STUDY)

if HAVE_CUDA
bench/ceiling.$(OBJEXT): bench/ceiling.fatbin

# It takes long to compile, so only `make check` and `make bench` do.
STUDY = bench/study
check_SCRIPTS = $(STUDY)
bench/study: bench/study.cu $(KERNEL_INCLUDES) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_COMPILE) $< -o $@
endif

.PHONY: bench
bench: all $(STUDY)
	@python3 -B $(srcdir)/bench/suite.py . $(BENCH_FLAGS)
