ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -iquote $(srcdir)/src $(FFMPEG_CFLAGS) $(GNUTLS_CFLAGS) $(UV_CFLAGS) $(JANSSON_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(MICROHTTPD_CFLAGS) $(CAIRO_CFLAGS) $(NATS_CFLAGS) $(SQLITE_CFLAGS) $(MOSQUITTO_CFLAGS) \
	$(ZIP_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(WERROR) $(SANITIZE)
AM_LDFLAGS = $(SANITIZE)
# A fused multiplication and addition rounds differently, and all backends must agree. The kernels have -fmad=false.
AM_CFLAGS += -ffp-contract=off

bin_PROGRAMS = mvecd mvec
lib_LTLIBRARIES = libmvec-client.la
noinst_LTLIBRARIES = libclient.la libcore.la
include_HEADERS = src/client/mvec.h
pkgconfig_DATA = src/client/mvec.pc
CLEANFILES = $(KERNELS)
EXTRA_DIST = kernels scripts src/client/mvec.map debian/changelog debian/control debian/copyright \
	debian/libmvec-client0.install debian/libmvec-client0.symbols debian/libmvec-dev.install debian/mvec-x265.install \
	debian/gstreamer1.0-mvec.install \
	debian/mvecd.install debian/mvecd.postinst debian/mvecd.postrm debian/mvecd.prerm debian/not-installed debian/rules \
	debian/source/format python/pyproject.toml python/mvec/__init__.py python/mvec/_connection.py \
	python/mvec/_private.py python/mvec/_records.py python/mvec/_requests.py python/mvec/_video.py \
	 python/mvec/_subscriptions.py python/mvec/py.typed
EXTRA_DIST += Containerfile .dockerignore

# All that libmvec is made of. It must not come to need FFmpeg, which may be under the GPL.
libclient_la_SOURCES =
libclient_la_LIBADD = $(JANSSON_LIBS)

# The files libmvec.so and libmvec.so.1 are glibc's, for its vector maths.
libmvec_client_la_SOURCES =
libmvec_client_la_LIBADD = libclient.la
libmvec_client_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,--version-script=$(srcdir)/src/client/mvec.map
EXTRA_libmvec_client_la_DEPENDENCIES = src/client/mvec.map

# From a URL to fields.
libcore_la_SOURCES =
libcore_la_LIBADD = libclient.la $(FFMPEG_LIBS) $(GNUTLS_LIBS) -ldl -lm

if HAVE_AVX2
noinst_LTLIBRARIES += libavx2.la libavx512.la
libavx2_la_SOURCES = src/motion/x86/filter_avx2.c src/motion/x86/reals_avx2.h \
	src/motion/x86/full_avx2.c src/motion/x86/primitives_avx2.h src/motion/x86/pyramid_avx2.c
# Under ThreadSanitizer these loops, which one thread runs alone, could not keep up with a camera.
libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mbmi -mbmi2 -mlzcnt -fno-tree-slp-vectorize -fno-sanitize=thread
libavx512_la_SOURCES = src/motion/x86/full_avx512.c
libavx512_la_CFLAGS = $(libavx2_la_CFLAGS) -mavx512bw
libcore_la_LIBADD += libavx2.la libavx512.la
endif

NEON_SOURCES = src/motion/arm/full_neon.c src/motion/arm/primitives_neon.h src/motion/arm/pyramid_neon.c src/motion/arm/sums_neon.h
if HAVE_NEON
libcore_la_SOURCES += $(NEON_SOURCES) src/motion/arm/filter_neon.c src/motion/arm/reals_neon.h
endif
if HAVE_DOT_PRODUCT
noinst_LTLIBRARIES += libdot.la
libdot_la_SOURCES = $(NEON_SOURCES)
libdot_la_CFLAGS = $(AM_CFLAGS) $(DOT_PRODUCT_CFLAGS) -DWITH_DOT_PRODUCT
libcore_la_LIBADD += libdot.la
endif

LDADD = libcore.la

mvecd_SOURCES = $(CONFIG_SOURCES)
mvecd_LDADD = $(FLEET_LIBS) $(LDADD) $(UV_LIBS) $(SYSTEMD_LIBS) $(MICROHTTPD_LIBS)

mvec_SOURCES =
mvec_LDADD = $(FLEET_LIBS) $(LDADD) $(CAIRO_LIBS) $(MICROHTTPD_LIBS) $(SQLITE_LIBS) $(MOSQUITTO_LIBS) $(ZIP_LIBS)

if HAVE_NATS
noinst_LTLIBRARIES += libfleet.la
libfleet_la_LIBADD = $(NATS_LIBS)
FLEET_LIBS = libfleet.la
endif

if HAVE_X265
# It is built as a user's program would be: with the public header and the shared library alone.
bin_PROGRAMS += mvec-x265
mvec_x265_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src/client $(X265_CFLAGS)
mvec_x265_LDADD = libmvec-client.la $(X265_LIBS) -lm
endif

if HAVE_CUDA
KERNELS = kernels/copy_luma.fatbin kernels/filter.fatbin kernels/finish.fatbin kernels/full_search.fatbin kernels/guided_search.fatbin \
	kernels/pyramid.fatbin
KERNEL_INCLUDES = $(wildcard $(srcdir)/kernels/*.h $(srcdir)/kernels/*.cuh $(srcdir)/src/motion/rules/*.h) \
	src/base/field.h

NVCC_COMPILE = $(NVCC) -std=c++17 -fmad=false --threads 0 -I$(srcdir) -I$(srcdir)/src $(NVCC_TARGETS) \
	$(NVCC_WERROR) $(NVCCFLAGS)

%.fatbin: %.cu $(KERNEL_INCLUDES) config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC_COMPILE) -fatbin $< -o $@

src/motion/cuda/kernels.lo: $(KERNELS)
endif

# Bash looks for a completion under the name of its command.
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/mvec
OTHER_COMPLETIONS = $(filter-out mvec,$(bin_PROGRAMS))

install-data-hook:
	for name in $(OTHER_COMPLETIONS); do ln -sf mvec "$(DESTDIR)$(completiondir)/$$name" || exit; done

uninstall-hook:
	for name in $(OTHER_COMPLETIONS); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done

# Each folder lists its own sources.
include src/base/Makefile.am.inc
include src/options/Makefile.am.inc
include src/gpu/Makefile.am.inc
include src/video/Makefile.am.inc
include src/motion/Makefile.am.inc
include src/scene/Makefile.am.inc
include src/wire/Makefile.am.inc
include src/worker/Makefile.am.inc
include src/pipeline/Makefile.am.inc
include src/fleet/Makefile.am.inc
include src/daemon/Makefile.am.inc
include src/client/Makefile.am.inc
include src/cli/Makefile.am.inc
include src/web/Makefile.am.inc
include src/mqtt/Makefile.am.inc
include src/x265/Makefile.am.inc
include src/gstreamer/Makefile.am.inc
include systemd/Makefile.am.inc
include docs/Makefile.am.inc
include bench/Makefile.am.inc
include examples/Makefile.am.inc
include tests/Makefile.am.inc
