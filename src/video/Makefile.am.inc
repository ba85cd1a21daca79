libcore_la_SOURCES += \
	%D%/decode/damage.c %D%/decode/damage.h \
	%D%/decode/decode_scheduler.c %D%/decode/decode_scheduler.h \
	%D%/decode/decoder.c %D%/decode/decoder.h \
	%D%/decode/luma.c %D%/decode/luma.h \
	%D%/decode/nvdec.c %D%/decode/nvdec.h \
	%D%/ffmpeg_log.c %D%/ffmpeg_log.h \
	%D%/frame_limit.h \
	%D%/input/access.c %D%/input/access.h \
	%D%/input/camera_clock.c %D%/input/camera_clock.h \
	%D%/input/container.c %D%/input/container.h \
	%D%/input/container_errors.c \
	%D%/input/demuxer.c %D%/input/demuxer.h \
	%D%/input/file/pipe_reader.c %D%/input/file/pipe_reader.h \
	%D%/input/file/recording.c %D%/input/file/recording.h \
	%D%/input/file/sequence.c %D%/input/file/sequence.h \
	%D%/input/http/download.c %D%/input/http/download.h \
	%D%/input/http/gaps.c %D%/input/http/gaps.h \
	%D%/input/http/jpeg_reader.c %D%/input/http/jpeg_reader.h \
	%D%/input/packet_queue.c %D%/input/packet_queue.h \
	%D%/input/receiver.c %D%/input/receiver.h \
	%D%/input/video_stream.c %D%/input/video_stream.h \
	%D%/input/webcams.c %D%/input/webcams.h \
	%D%/redaction.c %D%/redaction.h \
	%D%/source.c %D%/source.h \
	%D%/url.c %D%/url.h \
	%D%/url_display.c %D%/url_display.h
