libcore_la_SOURCES += \
	%D%/ask.h \
	%D%/client/subscriber_config.h \
	%D%/settings.c %D%/settings.h

if HAVE_NATS
libfleet_la_SOURCES = \
	%D%/nats/chunks.c %D%/nats/chunks.h \
	%D%/nats/connection.c %D%/nats/connection.h \
	%D%/nats/creds.c %D%/nats/creds.h \
	%D%/nats/message_queue.c %D%/nats/message_queue.h \
	%D%/nats/subject.c %D%/nats/subject.h \
	%D%/nats/tls_handshake.c %D%/nats/tls_handshake.h \
	%D%/records/bucket_cache.c %D%/records/bucket_cache.h \
	%D%/records/cameras.c %D%/records/cameras.h \
	%D%/records/consumer.c %D%/records/consumer.h \
	%D%/records/event_log.c %D%/records/event_log.h \
	%D%/records/record.c %D%/records/record.h \
	%D%/records/store.c %D%/records/store.h \
	%D%/member/assignment.c %D%/member/assignment.h \
	%D%/member/balance.c %D%/member/balance.h \
	%D%/member/event_sender.c %D%/member/event_sender.h \
	%D%/member/field_sender.c %D%/member/field_sender.h \
	%D%/member/lease_expiry.c %D%/member/lease_expiry.h \
	%D%/member/lease_manager.c %D%/member/lease_manager.h \
	%D%/member/liveness.c %D%/member/liveness.h \
	%D%/member/thread.c %D%/member/thread.h \
	%D%/client/client.c %D%/client/client.h \
	%D%/client/fleet_status.c %D%/client/fleet_status.h \
	%D%/client/stream_tracker.c %D%/client/stream_tracker.h \
	%D%/client/subscriber.c %D%/client/subscriber.h
endif
