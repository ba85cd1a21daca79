noinst_PROGRAMS = bench/search
bench_search_SOURCES = bench/ceiling.c bench/ceiling.h bench/search.c
EXTRA_DIST += bench/accuracy.py bench/ceiling.cu bench/cpu_peers.py bench/live.py bench/pairs.py
CLEANFILES += bench/ceiling.fatbin

if HAVE_CUDA
bench/ceiling.$(OBJEXT): bench/ceiling.fatbin
endif
