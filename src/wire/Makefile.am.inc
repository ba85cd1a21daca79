libclient_la_SOURCES += \
	%D%/address.c %D%/address.h \
	%D%/descriptor.c %D%/descriptor.h \
	%D%/field_codec.c %D%/field_codec.h \
	%D%/json_members.h \
	%D%/message.h \
	%D%/open_events.c %D%/open_events.h

libcore_la_SOURCES += \
	%D%/event_json.c %D%/event_json.h \
	%D%/number_json.h
