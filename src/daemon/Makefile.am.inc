CONFIG_SOURCES = \
	%D%/bounds.h \
	%D%/config/config_comments.c %D%/config/config_comments.h \
	%D%/config/config_file.c %D%/config/config_file.h \
	%D%/config/ini_text.c %D%/config/ini_text.h \
	%D%/config/settings.c %D%/config/settings.h \
	%D%/socket/rights.c %D%/socket/rights.h

mvecd_SOURCES += \
	%D%/descriptors.c %D%/descriptors.h \
	%D%/interrupt_core.c %D%/interrupt_core.h \
	%D%/job_queue.c %D%/job_queue.h \
	%D%/log_queue.c %D%/log_queue.h \
	%D%/main.c \
	%D%/metrics/endpoint.h \
	%D%/metrics/snapshot.h \
	%D%/private.c %D%/private.h \
	%D%/requests/call.h \
	%D%/requests/client.h \
	%D%/requests/client_contexts.c %D%/requests/client_contexts.h \
	%D%/requests/client_table.c %D%/requests/client_table.h \
	%D%/requests/context_requests.c %D%/requests/context_requests.h \
	%D%/requests/deferred_call.c %D%/requests/deferred_call.h \
	%D%/requests/requests.c %D%/requests/requests.h \
	%D%/server.c %D%/server.h \
	%D%/socket/budget.c %D%/socket/budget.h \
	%D%/socket/connection.c %D%/socket/connection.h \
	%D%/socket/packet.c %D%/socket/packet.h \
	%D%/socket/read_progress.c %D%/socket/read_progress.h \
	%D%/socket/replies.c %D%/socket/replies.h \
	%D%/socket/request_reader.c %D%/socket/request_reader.h \
	%D%/socket/send_buffer.c %D%/socket/send_buffer.h \
	%D%/socket/socket_file.c %D%/socket/socket_file.h \
	%D%/socket/subscription.c %D%/socket/subscription.h \
	%D%/status.c %D%/status.h \
	%D%/wakeup.c %D%/wakeup.h \
	%D%/streams/added_streams.c %D%/streams/added_streams.h \
	%D%/streams/fleet_member.h \
	%D%/streams/fleet_sink.h \
	%D%/streams/options_json.c %D%/streams/options_json.h \
	%D%/streams/picture_fetch.c %D%/streams/picture_fetch.h \
	%D%/streams/picture_queue.c %D%/streams/picture_queue.h \
	%D%/streams/reconcile.c %D%/streams/reconcile.h \
	%D%/streams/served_stream.c %D%/streams/served_stream.h \
	%D%/streams/stream_edits.c %D%/streams/stream_edits.h \
	%D%/streams/stream_table.c %D%/streams/stream_table.h \
	%D%/streams/stream_view.c %D%/streams/stream_view.h \
	%D%/systemd/journal.c %D%/systemd/journal.h \
	%D%/systemd/notify.c %D%/systemd/notify.h

if HAVE_METRICS
mvecd_SOURCES += \
	%D%/metrics/endpoint.c \
	%D%/metrics/page.c %D%/metrics/page.h
endif

if HAVE_NATS
mvecd_SOURCES += \
	%D%/streams/fleet_cameras.c %D%/streams/fleet_cameras.h \
	%D%/streams/fleet_member.c
else
mvecd_SOURCES += \
	%D%/streams/fleet_member_absent.c
endif
