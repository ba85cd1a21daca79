libclient_la_SOURCES += \
	%D%/client.c %D%/client.h \
	%D%/context.c \
	%D%/denoiser.c \
	%D%/failure.c %D%/failure.h \
	%D%/message.c %D%/message.h \
	%D%/private_daemon.c %D%/private_daemon.h \
	%D%/request_json.c %D%/request_json.h \
	%D%/requests.c \
	%D%/transport.c %D%/transport.h
