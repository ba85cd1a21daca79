ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -iquote $(srcdir)/src $(FFMPEG_CFLAGS) $(UV_CFLAGS) $(JANSSON_CFLAGS) $(INIH_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(MICROHTTPD_CFLAGS) $(CAIRO_CFLAGS) $(NATS_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla $(WERROR) $(SANITIZE)
AM_LDFLAGS = $(SANITIZE)

bin_PROGRAMS = mvecd mvec
lib_LTLIBRARIES = libmvec-client.la
noinst_LTLIBRARIES = libclient.la libcore.la
include_HEADERS = src/client/mvec.h
pkgconfig_DATA = src/client/mvec.pc
CLEANFILES = $(KERNELS)
EXTRA_DIST = kernels scripts src/client/mvec.map debian/changelog debian/control debian/copyright \
	debian/libmvec-client0.install debian/libmvec-client0.symbols debian/libmvec-dev.install debian/mvec-x265.install \
	debian/mvecd.install debian/mvecd.postinst debian/mvecd.postrm debian/mvecd.prerm debian/not-installed debian/rules \
	debian/source/format python/pyproject.toml python/mvec/__init__.py python/mvec/_connection.py \
	python/mvec/_records.py python/mvec/_requests.py python/mvec/_subscriptions.py python/mvec/py.typed

# All that libmvec is made of. It must not come to need FFmpeg, which may be under the GPL.
libclient_la_SOURCES = \
	src/base/clock.h src/base/error.c src/base/error.h src/base/field.h src/base/integer.h \
	src/wire/address.c src/wire/address.h src/wire/descriptor.c src/wire/descriptor.h \
	src/wire/field_codec.c src/wire/field_codec.h src/wire/message.h \
	src/client/client.c src/client/client.h src/client/context.c src/client/failure.c src/client/failure.h \
	src/client/message.c src/client/message.h src/client/request_json.c src/client/request_json.h \
	src/client/requests.c \
	src/client/transport.c src/client/transport.h
libclient_la_LIBADD = $(JANSSON_LIBS)

# The files libmvec.so and libmvec.so.1 are glibc's, for its vector maths.
libmvec_client_la_SOURCES =
libmvec_client_la_LIBADD = libclient.la
libmvec_client_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,--version-script=$(srcdir)/src/client/mvec.map
EXTRA_libmvec_client_la_DEPENDENCIES = src/client/mvec.map

# From a URL to fields.
libcore_la_SOURCES = \
	src/base/field.c src/base/flags.c src/base/flags.h src/base/log.c src/base/log.h src/base/nearest.c \
	src/base/nearest.h src/base/options.c src/base/options.h src/base/plane.c src/base/plane.h src/base/text.c \
	src/base/text.h src/base/text_file.c src/base/text_file.h src/gpu/device.c src/gpu/device.h src/gpu/driver.c \
	src/gpu/driver.h src/gpu/graph.c src/gpu/graph.h \
	src/gpu/memory.c src/gpu/memory.h src/gpu/uploader.c src/gpu/uploader.h src/video/access.c \
	src/video/access.h src/video/backlog.c src/video/backlog.h src/video/camera_clock.c src/video/camera_clock.h \
	src/video/container.c src/video/container.h src/video/decoder.c src/video/decoder.h src/video/demuxer.c \
	src/video/demuxer.h src/video/ffmpeg_log.c src/video/ffmpeg_log.h src/video/frame_limit.h \
	src/video/jpeg_reader.c src/video/jpeg_reader.h src/video/luma.c src/video/luma.h src/video/nvdec.c \
	src/video/nvdec.h src/video/pipe_reader.c src/video/pipe_reader.h src/video/receiver.c src/video/receiver.h \
	src/video/source.c src/video/source.h src/video/turnstile.c src/video/turnstile.h \
	src/video/container_errors.c src/video/damage.c src/video/damage.h src/video/download.c src/video/download.h \
	src/video/gaps.c src/video/gaps.h src/video/recording.c src/video/recording.h src/video/sequence.c \
	src/video/sequence.h src/video/url.c src/video/url.h src/video/url_display.c src/video/url_display.h src/video/video_stream.c \
	src/video/video_stream.h src/motion/backend.c src/motion/backend.h src/motion/backend_ops.h src/motion/full.c \
	src/motion/full.h src/motion/host.c src/motion/host_loops.h src/motion/plan.c src/motion/plan.h \
	src/motion/routines.h src/motion/scalar.c src/motion/cuda/batch.c src/motion/cuda/batch.h \
	src/motion/cuda/bulk_copy.c src/motion/cuda/bulk_copy.h \
	src/motion/cuda/cuda_backend.c src/motion/cuda/graph_cache.c src/motion/cuda/graph_cache.h \
	src/motion/cuda/kernels.c src/motion/cuda/kernels.h src/motion/cuda/launch.h \
	src/motion/cuda/launch_full.c src/motion/cuda/launch_pyramid.c src/pipeline/backoff.c src/pipeline/backoff.h \
	src/pipeline/engine.c src/pipeline/engine.h src/pipeline/engine_set.c src/pipeline/engine_set.h \
	src/pipeline/frame.c src/pipeline/frame.h src/pipeline/frame_queue.c src/pipeline/frame_queue.h \
	src/pipeline/playback.c src/pipeline/playback.h src/pipeline/stream.c src/pipeline/stream.h \
	src/pipeline/stream_spec.c src/pipeline/stream_spec.h src/pipeline/context.c src/pipeline/context.h \
	src/pipeline/task.c src/pipeline/task.h src/base/shared_memory.c src/base/shared_memory.h src/base/histogram.h \
	src/pipeline/probe.c src/pipeline/probe.h src/base/masking.c src/base/masking.h src/base/standard_descriptors.h \
	src/base/zones.c src/base/zones.h \
	src/scene/cadence.c src/scene/cadence.h src/scene/overlap.c src/scene/overlap.h \
	src/scene/camera_motion.c src/scene/camera_motion.h src/scene/cut.c src/scene/cut.h src/scene/events.c \
	src/scene/events.h src/scene/scene.c src/scene/scene.h src/scene/things.c src/scene/things.h \
	src/scene/trails.c src/scene/trails.h src/scene/zone_map.c src/scene/zone_map.h \
	src/scene/rain.c src/scene/rain.h src/base/password.c src/base/password.h src/base/stream_name.h \
	src/fleet/settings.c src/fleet/settings.h \
	src/wire/event_json.c src/wire/event_json.h src/wire/number_json.h
libcore_la_LIBADD = libclient.la $(FFMPEG_LIBS) -ldl -lm

if HAVE_AVX2
noinst_LTLIBRARIES += libavx2.la libavx512.la
libavx2_la_SOURCES = src/motion/x86/full_avx2.c src/motion/x86/primitives_avx2.h src/motion/x86/pyramid_avx2.c
# Under ThreadSanitizer these loops, which one thread runs alone, could not keep up with a camera.
libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mbmi -mbmi2 -mlzcnt -fno-tree-slp-vectorize -fno-sanitize=thread
libavx512_la_SOURCES = src/motion/x86/full_avx512.c
libavx512_la_CFLAGS = $(libavx2_la_CFLAGS) -mavx512bw
libcore_la_LIBADD += libavx2.la libavx512.la
endif

LDADD = libcore.la

CONFIG_SOURCES = \
	src/daemon/config_comments.c src/daemon/config_comments.h \
	src/daemon/bounds.h src/daemon/config_file.c src/daemon/config_file.h src/daemon/ini_text.c \
	src/daemon/ini_text.h src/daemon/metrics/address.c src/daemon/metrics/address.h \
	src/daemon/rights.c src/daemon/rights.h src/daemon/settings.c src/daemon/settings.h
mvecd_SOURCES = $(CONFIG_SOURCES) \
	src/daemon/added_streams.c src/daemon/added_streams.h src/daemon/channel.c src/daemon/channel.h \
	src/daemon/connection.c src/daemon/connection.h src/daemon/descriptors.c src/daemon/descriptors.h \
	src/daemon/hub.c src/daemon/hub.h src/daemon/main.c src/daemon/options_json.c src/daemon/options_json.h \
	src/daemon/packet.c src/daemon/packet.h src/daemon/requests.c src/daemon/requests.h src/daemon/roster.c \
	src/daemon/roster.h src/daemon/server.c src/daemon/server.h src/daemon/socket_file.c src/daemon/socket_file.h \
	src/daemon/subscription.c src/daemon/subscription.h src/daemon/call.h src/daemon/context_requests.c \
	src/daemon/context_requests.h src/daemon/encoder.c src/daemon/encoder.h src/daemon/inbox.c src/daemon/inbox.h \
	src/daemon/replies.c src/daemon/replies.h src/daemon/journal.c src/daemon/journal.h src/daemon/notifier.c \
	src/daemon/notifier.h src/daemon/metrics/endpoint.h src/daemon/hub_status.c src/daemon/hub_status.h \
	src/daemon/membership.h src/daemon/tap.h
mvecd_LDADD = $(FLEET_LIBS) $(LDADD) $(UV_LIBS) $(INIH_LIBS) $(SYSTEMD_LIBS) $(MICROHTTPD_LIBS)
if HAVE_METRICS
mvecd_SOURCES += \
	src/daemon/metrics/endpoint.c src/daemon/metrics/page.c src/daemon/metrics/page.h \
	src/daemon/metrics/snapshot.c src/daemon/metrics/snapshot.h
endif

mvec_SOURCES = \
	src/cli/add.c src/cli/commands.h src/cli/estimate.c src/cli/main.c src/cli/output.c src/cli/output.h \
	src/cli/print.h src/cli/print_json.c src/cli/print_text.c src/cli/progress.c src/cli/progress.h \
	src/cli/reload.c src/cli/remove.c src/cli/status.c src/cli/status_table.c src/cli/status_table.h \
	src/cli/watch.c src/cli/flo.c src/cli/flo.h src/cli/local_run.c src/cli/local_run.h src/cli/print_csv.c \
	src/cli/print_event.c src/cli/interrupt.c src/cli/interrupt.h src/cli/fleet_commands.h src/cli/target.c \
	src/cli/target.h
mvec_LDADD = $(FLEET_LIBS) $(LDADD) $(CAIRO_LIBS)
if HAVE_CAIRO
mvec_SOURCES += \
	src/cli/render.c src/cli/render/canvas.c src/cli/render/canvas.h src/cli/render/overlay.c \
	src/cli/render/overlay.h src/cli/render/overwrite.c src/cli/render/overwrite.h \
	src/cli/render/video_writer.c src/cli/render/video_writer.h
endif

if HAVE_NATS
noinst_LTLIBRARIES += libfleet.la
libfleet_la_SOURCES = \
	src/fleet/assignment.c src/fleet/assignment.h src/fleet/camera_records.c src/fleet/camera_records.h \
	src/fleet/client.c src/fleet/client.h src/fleet/event_log.c src/fleet/event_log.h \
	src/fleet/event_sender.c src/fleet/event_sender.h src/fleet/field_sender.c \
	src/fleet/field_sender.h src/fleet/follower.c src/fleet/follower.h src/fleet/keeper.c src/fleet/keeper.h \
	src/fleet/link.c src/fleet/link.h src/fleet/listener.c src/fleet/listener.h src/fleet/mailbox.c \
	src/fleet/mailbox.h src/fleet/mirror.c src/fleet/mirror.h src/fleet/pieces.c src/fleet/pieces.h src/fleet/roll.c \
	src/fleet/roll.h src/fleet/shares.c src/fleet/shares.h src/fleet/store.c src/fleet/store.h src/fleet/subject.c \
	src/fleet/subject.h src/fleet/survey.c src/fleet/survey.h src/fleet/watched.c src/fleet/watched.h \
	src/fleet/worker.c src/fleet/worker.h src/fleet/creds.c src/fleet/creds.h \
	src/fleet/tls_handshake.c src/fleet/tls_handshake.h src/fleet/lease_expiry.c src/fleet/lease_expiry.h
libfleet_la_LIBADD = $(NATS_LIBS)
FLEET_LIBS = libfleet.la
mvecd_SOURCES += src/daemon/membership.c
mvec_SOURCES += src/cli/fleet_commands.c
endif

if HAVE_X265
# It is built as a user's program would be: with the public header and the shared library alone.
bin_PROGRAMS += mvec-x265
mvec_x265_SOURCES = \
	src/x265/analysis.c src/x265/analysis.h src/x265/arguments.c src/x265/arguments.h src/x265/decisions.c \
	src/x265/decisions.h src/x265/hevc.c src/x265/hevc.h src/x265/main.c src/x265/motion.c src/x265/motion.h \
	src/x265/report.h src/x265/y4m.c src/x265/y4m.h
mvec_x265_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src/client $(X265_CFLAGS)
mvec_x265_LDADD = libmvec-client.la $(X265_LIBS) -lm
endif

if HAVE_CUDA
KERNELS = kernels/copy_luma.fatbin kernels/finish.fatbin kernels/full_search.fatbin kernels/pyramid.fatbin
KERNEL_INCLUDES = $(wildcard $(srcdir)/kernels/*.h $(srcdir)/kernels/*.cuh $(srcdir)/kernels/rules/*.h) \
	src/base/field.h

NVCC_COMPILE = $(NVCC) -std=c++17 -lineinfo --threads 0 -I$(srcdir) -I$(srcdir)/src $(NVCC_TARGETS) \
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

include systemd/Makefile.am.inc
include docs/Makefile.am.inc
include bench/Makefile.am.inc
include tests/Makefile.am.inc
