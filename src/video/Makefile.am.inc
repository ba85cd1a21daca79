libcore_la_SOURCES += \
	%D%/bitstream.c %D%/bitstream.h \
	%D%/decode/damage.c %D%/decode/damage.h \
	%D%/decode/decoder.c %D%/decode/decoder.h \
	%D%/decode/handover.c %D%/decode/handover.h \
	%D%/decode/luma.c %D%/decode/luma.h \
	%D%/decode/nvdec.c %D%/decode/nvdec.h \
	%D%/decode/recovery.c %D%/decode/recovery.h \
	%D%/decode/refresh_detector.c %D%/decode/refresh_detector.h \
	%D%/decode/skipping.c %D%/decode/skipping.h \
	%D%/ffmpeg_log.c %D%/ffmpeg_log.h \
	%D%/frame_limit.h \
	%D%/input/access.c %D%/input/access.h \
	%D%/input/bit_rate.h \
	%D%/input/camera_clock.c %D%/input/camera_clock.h \
	%D%/input/container.c %D%/input/container.h \
	%D%/input/container_errors.c \
	%D%/input/container_http.c \
	%D%/input/container_rtp.c \
	%D%/input/demuxer.c %D%/input/demuxer.h \
	%D%/input/file/pipe_reader.c %D%/input/file/pipe_reader.h \
	%D%/input/file/recording.c %D%/input/file/recording.h \
	%D%/input/file/sequence.c %D%/input/file/sequence.h \
	%D%/input/fast_forward.c %D%/input/fast_forward.h \
	%D%/input/history.c %D%/input/history.h \
	%D%/input/http/download.c %D%/input/http/download.h \
	%D%/input/http/gaps.c %D%/input/http/gaps.h \
	%D%/input/http/jpeg_reader.c %D%/input/http/jpeg_reader.h \
	%D%/input/http/login.c %D%/input/http/login.h \
	%D%/input/http/snapshots.c %D%/input/http/snapshots.h \
	%D%/input/net/auth.c %D%/input/net/auth.h \
	%D%/input/net/client.c %D%/input/net/client.h \
	%D%/input/net/listener.c %D%/input/net/listener.h \
	%D%/input/net/message.c %D%/input/net/message.h \
	%D%/input/net/tcp.c %D%/input/net/tcp.h \
	%D%/input/net/tls.c %D%/input/net/tls.h \
	%D%/input/net/udp.c %D%/input/net/udp.h \
	%D%/input/packet_queue.c %D%/input/packet_queue.h \
	%D%/input/receiver.c %D%/input/receiver.h \
	%D%/input/rtp/assembler.c %D%/input/rtp/assembler.h \
	%D%/input/rtp/packet.h \
	%D%/input/rtp/payload.c %D%/input/rtp/payload.h \
	%D%/input/rtp/reorder_buffer.c %D%/input/rtp/reorder_buffer.h \
	%D%/input/rtp/rtcp.c %D%/input/rtp/rtcp.h \
	%D%/input/rtp/rtp_reader.c %D%/input/rtp/rtp_reader.h \
	%D%/input/rtp/sdp.c %D%/input/rtp/sdp.h \
	%D%/input/rtsp/control.c %D%/input/rtsp/control.h \
	%D%/input/rtsp/session.c %D%/input/rtsp/session.h \
	%D%/input/rtsp/settings.c %D%/input/rtsp/settings.h \
	%D%/input/rtsp/track.c %D%/input/rtsp/track.h \
	%D%/input/video_stream.c %D%/input/video_stream.h \
	%D%/input/webcams.c %D%/input/webcams.h \
	%D%/picture_file.c %D%/picture_file.h \
	%D%/reader.c %D%/reader.h \
	%D%/redaction.c %D%/redaction.h \
	%D%/source.c %D%/source.h \
	%D%/url.c %D%/url.h \
	%D%/url_display.c %D%/url_display.h
