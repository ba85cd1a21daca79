libclient_la_SOURCES += \
	%D%/clock.h \
	%D%/error.c %D%/error.h \
	%D%/field.h \
	%D%/integer.h

libcore_la_SOURCES += \
	%D%/histogram.h \
	%D%/log.c %D%/log.h \
	%D%/name_map.c %D%/name_map.h \
	%D%/plane.c %D%/plane.h \
	%D%/shared_memory.c %D%/shared_memory.h \
	%D%/standard_descriptors.h \
	%D%/stream_name.h \
	%D%/text.c %D%/text.h \
	%D%/text_file.c %D%/text_file.h
