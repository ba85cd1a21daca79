libcore_la_SOURCES += \
	%D%/settings.c %D%/settings.h

if HAVE_NATS
libfleet_la_SOURCES = \
	%D%/assignment.c %D%/assignment.h \
	%D%/camera_records.c %D%/camera_records.h \
	%D%/client.c %D%/client.h \
	%D%/creds.c %D%/creds.h \
	%D%/event_log.c %D%/event_log.h \
	%D%/event_sender.c %D%/event_sender.h \
	%D%/field_sender.c %D%/field_sender.h \
	%D%/follower.c %D%/follower.h \
	%D%/keeper.c %D%/keeper.h \
	%D%/lease_expiry.c %D%/lease_expiry.h \
	%D%/link.c %D%/link.h \
	%D%/listener.c %D%/listener.h \
	%D%/mailbox.c %D%/mailbox.h \
	%D%/mirror.c %D%/mirror.h \
	%D%/pieces.c %D%/pieces.h \
	%D%/roll.c %D%/roll.h \
	%D%/shares.c %D%/shares.h \
	%D%/store.c %D%/store.h \
	%D%/subject.c %D%/subject.h \
	%D%/survey.c %D%/survey.h \
	%D%/tls_handshake.c %D%/tls_handshake.h \
	%D%/watched.c %D%/watched.h \
	%D%/worker.c %D%/worker.h
endif
