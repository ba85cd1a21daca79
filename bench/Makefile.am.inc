noinst_PROGRAMS = bench/bare_writes bench/cameras bench/decode bench/search bench/subscriber
bench_bare_writes_SOURCES = bench/bare_writes.c bench/clip.c bench/clip.h
bench_cameras_SOURCES = bench/cameras.c bench/clip.c bench/clip.h
bench_decode_SOURCES = bench/clip.c bench/clip.h bench/decode.c
bench_search_SOURCES = bench/ceiling.c bench/ceiling.h bench/search.c
EXTRA_DIST += bench/accuracy.py bench/ceiling.cu bench/cpu_peers.py bench/live.py bench/pairs.py
CLEANFILES += bench/ceiling.fatbin

if HAVE_CUDA
bench/ceiling.$(OBJEXT): bench/ceiling.fatbin
endif
