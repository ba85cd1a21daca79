libclient_la_SOURCES += \
	%D%/bulk_copy.c %D%/bulk_copy.h \
	%D%/clock.h \
	%D%/error.c %D%/error.h \
	%D%/field.h \
	%D%/frame_format.c %D%/frame_format.h \
	%D%/integer.h

libcore_la_SOURCES += \
	%D%/cgroup.c %D%/cgroup.h \
	%D%/embed.h \
	%D%/histogram.h \
	%D%/listen_address.c %D%/listen_address.h \
	%D%/log.c %D%/log.h \
	%D%/name_map.c %D%/name_map.h \
	%D%/plane.c %D%/plane.h \
	%D%/secret_files.c %D%/secret_files.h \
	%D%/shared_memory.c %D%/shared_memory.h \
	%D%/standard_descriptors.h \
	%D%/stream_name.h \
	%D%/text.c %D%/text.h \
	%D%/text_file.c %D%/text_file.h \
	%D%/whole_file.c %D%/whole_file.h
