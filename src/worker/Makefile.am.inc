libcore_la_SOURCES += \
	%D%/channel.c %D%/channel.h \
	%D%/decode_scheduler.c %D%/decode_scheduler.h \
	%D%/fair_clock.c %D%/fair_clock.h \
	%D%/file_needs.c %D%/file_needs.h \
	%D%/file_rules.c %D%/file_rules.h \
	%D%/frame_buffer.c %D%/frame_buffer.h \
	%D%/main.c %D%/main.h \
	%D%/message.c %D%/message.h \
	%D%/nvdec_allocator.c %D%/nvdec_allocator.h \
	%D%/picture_sender.c %D%/picture_sender.h \
	%D%/picture_store.c %D%/picture_store.h \
	%D%/pool.c %D%/pool.h \
	%D%/process.c %D%/process.h \
	%D%/remote_reader.c %D%/remote_reader.h \
	%D%/sandbox.c %D%/sandbox.h \
	%D%/session.c %D%/session.h \
	%D%/spawn.c %D%/spawn.h
