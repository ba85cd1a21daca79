EXTRA_DIST += $(PROGRAM_TESTS) tests/cameras/conftest.py tests/conftest.py tests/pytest.ini tests/soak.py \
	tests/daemon/alerts_test.yml tests/support/boot tests/support/installed.py tests/support/machine.py \
	tests/support/terminal.py tests/support/yard.py tests/support/fleets.py tests/support/nats_client.py \
	tests/fleet/conftest.py tests/support/nats_operator.py \
	tests/support/footage.py tests/support/mock_driver.c tests/support/old_driver.c tests/support/slow_nats.c \
	tests/support/mock_webcam.c tests/support/rtmp_login.py \
	tests/support/programs.py tests/support/protocol_client.py tests/support/relay.py \
	tests/support/rtsp_server.py tests/support/scenes.py tests/support/servers.py tests/lsan.supp tests/tsan.supp
TEST_EXTENSIONS = .py
TESTS =

# Appended to the other flags, for the tests' own headers.
AM_CPPFLAGS += -iquote $(srcdir)/tests $(CMOCKA_CFLAGS)

if HAVE_CMOCKA
UNIT_TESTS = tests/motion/test_agreement tests/motion/test_full tests/pipeline/test_backoff \
	tests/pipeline/test_frame_queue tests/video/test_packet_queue tests/video/test_url tests/wire/test_field_codec \
	tests/fleet/test_balance tests/motion/test_bulk_copy tests/motion/test_loading
if HAVE_NATS
UNIT_TESTS += tests/fleet/test_event_sender
tests_fleet_test_event_sender_LDADD = $(FLEET_LIBS) $(UNIT_LDADD)
endif
TESTS += $(UNIT_TESTS)
check_PROGRAMS = $(UNIT_TESTS) tests/client/library_checks
check_LTLIBRARIES = tests/libsupport.la
check_DATA = tests/mock-driver/libcuda.so.1 tests/old-driver/libcuda.so.1 tests/slow_nats.so tests/mock_webcam.so
CLEANFILES += $(check_DATA)

tests_libsupport_la_SOURCES = tests/support/images.c tests/support/images.h tests/support/trial.c \
	tests/support/trial.h tests/support/unit.h
UNIT_LDADD = tests/libsupport.la $(LDADD) $(CMOCKA_LIBS)
tests_fleet_test_balance_SOURCES = tests/fleet/test_balance.c src/fleet/member/balance.c
tests_fleet_test_balance_CFLAGS = $(AM_CFLAGS)
tests_fleet_test_balance_LDADD = $(CMOCKA_LIBS)
tests_motion_test_agreement_LDADD = $(UNIT_LDADD)
tests_motion_test_bulk_copy_LDADD = $(UNIT_LDADD)
tests_motion_test_full_LDADD = $(UNIT_LDADD)
tests_motion_test_loading_LDADD = $(UNIT_LDADD)
tests_pipeline_test_backoff_LDADD = $(UNIT_LDADD)
tests_pipeline_test_frame_queue_LDADD = $(UNIT_LDADD)
tests_video_test_packet_queue_LDADD = $(UNIT_LDADD)
tests_video_test_url_LDADD = $(UNIT_LDADD)
tests_wire_test_field_codec_LDADD = $(UNIT_LDADD)
tests_client_library_checks_LDADD = libmvec-client.la $(CMOCKA_LIBS)
tests_client_library_checks_LDFLAGS = $(AM_LDFLAGS) -no-install

tests/%-driver/libcuda.so.1: tests/support/%_driver.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC $< -o $@

tests/%.so: tests/support/%.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -shared -fPIC $< -o $@ -ldl
endif

# Built by scripts/fuzz.
EXTRA_PROGRAMS = tests/fuzz/config tests/fuzz/wire
tests_fuzz_config_SOURCES = tests/fuzz/config.c $(CONFIG_SOURCES)
tests_fuzz_config_LDADD = $(LDADD) $(INIH_LIBS)
tests_fuzz_config_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
tests_fuzz_wire_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

PROGRAM_TESTS = tests/bench/test_suite.py \
	tests/cameras/test_web.py tests/video/test_damage.py tests/video/test_images.py tests/video/test_recordings.py \
	tests/cameras/test_outages.py tests/cameras/test_overload.py tests/cameras/test_pictures.py \
	tests/cameras/test_protocols.py tests/cameras/test_trust.py tests/cli/test_estimate.py \
	tests/cli/test_usage.py tests/client/test_library.py tests/daemon/test_clients.py \
	tests/daemon/test_config.py tests/daemon/test_contexts.py \
	tests/daemon/test_lifecycle.py tests/daemon/test_limits.py \
	tests/daemon/test_protocol.py tests/daemon/test_reload.py tests/daemon/test_streams.py \
	tests/gpu/test_devices.py tests/motion/test_pyramid.py tests/pipeline/test_references.py \
	tests/video/test_bad_input.py tests/video/test_corpus.py tests/video/test_formats.py \
	tests/video/test_nvdec.py tests/x265/test_encoding.py tests/cameras/test_local_files.py \
	tests/cli/test_completion.py tests/cli/test_manual.py tests/cli/test_status.py \
	tests/daemon/test_metrics.py tests/daemon/test_rights.py tests/daemon/test_supervision.py \
	tests/deploy/test_install.py tests/deploy/test_packages.py tests/deploy/test_service.py \
	tests/cli/test_files.py tests/cli/test_render.py tests/daemon/test_events.py tests/python/test_package.py \
	tests/scene/test_low_rates.py tests/scene/test_repeats.py \
	tests/scene/test_camera.py tests/scene/test_events.py tests/fleet/test_access.py tests/fleet/test_cameras.py \
	tests/fleet/test_failures.py tests/fleet/test_passwords.py tests/fleet/test_publishing.py \
	tests/fleet/test_lease_expiry.py tests/fleet/test_refused_events.py tests/fleet/test_server_setup.py \
	tests/fleet/test_stalled_tls.py
PROGRAM_TESTS += tests/client/test_open_events.py
EXTRA_DIST += tests/client/print_events.c

# What is worth running under ThreadSanitizer, which cannot hold thousands of threads.
THREADED_TESTS = $(filter-out %/test_limits.py,$(filter tests/cameras/% tests/daemon/% tests/fleet/% tests/pipeline/%,\
	$(UNIT_TESTS) $(PROGRAM_TESTS)))

if HAVE_PYTEST
TESTS += $(PROGRAM_TESTS)
PY_LOG_COMPILER = $(PYTHON) -B -m pytest
AM_TESTS_ENVIRONMENT = export MVEC_BUILD='$(abs_builddir)' TSAN_OPTIONS='suppressions=$(abs_srcdir)/tests/tsan.supp' \
	LSAN_OPTIONS='suppressions=$(abs_srcdir)/tests/lsan.supp:print_suppressions=0';
endif
