EXTRA_DIST += $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/tests/*.py $(srcdir)/tests/*/*.py)) \
	tests/client/print_events.c tests/client/print_objects.c tests/client/save_pictures.c \
	tests/daemon/alerts_test.yml tests/lsan.supp tests/pytest.ini tests/support/boot \
	tests/support/mock_driver.c tests/support/mock_webcam.c tests/support/old_driver.c tests/support/slow_nats.c \
	tests/support/faulty_decoder.c tests/support/small_buffers.c tests/support/stalled_disk.c tests/tsan.supp
TESTS =

# Appended to the other flags, for the tests' own headers.
AM_CPPFLAGS += -iquote $(srcdir)/tests $(CMOCKA_CFLAGS)

if HAVE_CMOCKA
UNIT_TESTS = tests/base/test_name_map tests/video/test_redaction \
	tests/motion/test_agreement tests/motion/test_filter tests/motion/test_full tests/pipeline/test_backoff \
	tests/pipeline/test_frame_queue tests/video/test_packet_queue tests/video/test_url tests/wire/test_field_codec \
	tests/fleet/test_balance tests/base/test_bulk_copy tests/motion/test_loading tests/options/test_changes \
	tests/video/test_handover tests/video/test_payload tests/video/test_skipping tests/worker/test_nvdec_allocator
if HAVE_NATS
UNIT_TESTS += tests/fleet/test_event_sender
tests_fleet_test_event_sender_LDADD = $(FLEET_LIBS) $(UNIT_LDADD)
endif
TESTS += $(UNIT_TESTS)
check_PROGRAMS = $(UNIT_TESTS) tests/client/library_checks tests/video/busy_broker
check_LTLIBRARIES = tests/libsupport.la
check_DATA = tests/mock-driver/libcuda.so.1 tests/old-driver/libcuda.so.1 tests/slow_nats.so tests/mock_webcam.so \
	tests/faulty_decoder.so tests/small_buffers.so tests/stalled_disk.so
CLEANFILES += $(check_DATA)

tests_libsupport_la_SOURCES = tests/support/images.c tests/support/images.h tests/support/trial.c \
	tests/support/trial.h tests/support/unit.h
UNIT_LDADD = tests/libsupport.la $(LDADD) $(CMOCKA_LIBS)
tests_fleet_test_balance_SOURCES = tests/fleet/test_balance.c src/fleet/member/balance.c
tests_fleet_test_balance_CFLAGS = $(AM_CFLAGS)
tests_fleet_test_balance_LDADD = $(CMOCKA_LIBS)
# The linker drops the functions that would need more of a decoder than the mock has.
tests_video_test_handover_SOURCES = tests/video/test_handover.c src/video/decode/handover.c
tests_video_test_handover_CFLAGS = $(AM_CFLAGS) -ffunction-sections
tests_video_test_handover_LDFLAGS = $(AM_LDFLAGS) -Wl,--gc-sections
tests_video_test_handover_LDADD = $(CMOCKA_LIBS)
tests_video_busy_broker_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=decoder_suits_nvdec
tests_base_test_name_map_LDADD = $(UNIT_LDADD)
tests_motion_test_agreement_LDADD = $(UNIT_LDADD)
tests_base_test_bulk_copy_LDADD = $(UNIT_LDADD)
tests_motion_test_filter_LDADD = $(UNIT_LDADD)
tests_motion_test_full_LDADD = $(UNIT_LDADD)
tests_motion_test_loading_LDADD = $(UNIT_LDADD)
tests_options_test_changes_LDADD = $(UNIT_LDADD)
tests_video_test_payload_LDADD = $(UNIT_LDADD)
tests_pipeline_test_backoff_LDADD = $(UNIT_LDADD)
tests_pipeline_test_frame_queue_LDADD = $(UNIT_LDADD)
tests_video_test_packet_queue_LDADD = $(UNIT_LDADD)
tests_video_test_redaction_LDADD = $(UNIT_LDADD)
tests_video_test_skipping_LDADD = $(UNIT_LDADD)
tests_worker_test_nvdec_allocator_LDADD = $(UNIT_LDADD)
tests_video_test_url_LDADD = $(UNIT_LDADD)
tests_wire_test_field_codec_LDADD = $(UNIT_LDADD)
tests_client_library_checks_LDADD = libmvec-client.la $(CMOCKA_LIBS)
tests_client_library_checks_LDFLAGS = $(AM_LDFLAGS) -no-install

TESTS += tests/checkasm/checkasm
check_PROGRAMS += tests/checkasm/checkasm
tests_checkasm_checkasm_SOURCES = tests/checkasm/check_primitives.c tests/checkasm/check_routines.c \
	tests/checkasm/checkasm.c tests/checkasm/checkasm.h tests/checkasm/inputs.c tests/checkasm/primitives.h \
	tests/checkasm/primitives_scalar.c tests/checkasm/primitives_table.h
tests_checkasm_checkasm_LDADD = $(UNIT_LDADD)
if HAVE_AVX2
check_LTLIBRARIES += tests/checkasm/libavx2.la
tests_checkasm_libavx2_la_SOURCES = tests/checkasm/primitives_avx2.c
tests_checkasm_libavx2_la_CFLAGS = $(libavx2_la_CFLAGS)
tests_checkasm_checkasm_LDADD += tests/checkasm/libavx2.la
endif
if HAVE_NEON
tests_checkasm_checkasm_SOURCES += tests/checkasm/primitives_neon.c
endif
if HAVE_DOT_PRODUCT
check_LTLIBRARIES += tests/checkasm/libdot.la
tests_checkasm_libdot_la_SOURCES = tests/checkasm/primitives_neon.c
tests_checkasm_libdot_la_CFLAGS = $(libdot_la_CFLAGS)
tests_checkasm_checkasm_LDADD += tests/checkasm/libdot.la
endif

tests/%-driver/libcuda.so.1: tests/support/%_driver.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC $< -o $@

tests/%.so: tests/support/%.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE $(FFMPEG_CFLAGS) -shared -fPIC $< -o $@ -ldl
endif

include tests/fuzz/Makefile.am.inc

if SANITIZE_THREADS
mvecd_SOURCES += tests/support/visible_close.c
endif

AM_TESTS_ENVIRONMENT = export MVEC_BUILD='$(abs_builddir)' TSAN_OPTIONS='suppressions=$(abs_srcdir)/tests/tsan.supp' \
	LSAN_OPTIONS='suppressions=$(abs_srcdir)/tests/lsan.supp:print_suppressions=0';

if HAVE_PYTEST
# Most tests spend their time waiting for a server or a timer, so several run on each core.
PYTEST_WORKERS = $(shell n=$$((4 * $$(nproc))); echo $$((n < 16 ? n : 16)))
PYTEST_TESTS = $(srcdir)/tests

check-local: $(check_PROGRAMS) $(check_DATA)
	@$(AM_TESTS_ENVIRONMENT) $(PYTHON) -B -m pytest -q -n $(PYTEST_WORKERS) $(PYTEST_FLAGS) $(PYTEST_TESTS)
endif
