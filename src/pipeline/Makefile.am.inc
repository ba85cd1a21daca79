libcore_la_SOURCES += \
	%D%/analysis_settings.c %D%/analysis_settings.h \
	%D%/contexts/context.c %D%/contexts/context.h \
	%D%/contexts/task.c %D%/contexts/task.h \
	%D%/engine.c %D%/engine.h \
	%D%/engine_set.c %D%/engine_set.h \
	%D%/finish_queue.c %D%/finish_queue.h \
	%D%/frame.c %D%/frame.h \
	%D%/health_check.c %D%/health_check.h \
	%D%/streams/backoff.c %D%/streams/backoff.h \
	%D%/streams/frame_queue.c %D%/streams/frame_queue.h \
	%D%/streams/playback.c %D%/streams/playback.h \
	%D%/streams/stream.c %D%/streams/stream.h \
	%D%/streams/stream_spec.c %D%/streams/stream_spec.h
