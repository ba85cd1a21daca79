if HAVE_MQTT
mvec_SOURCES += \
	%D%/bridge.c %D%/bridge.h \
	%D%/broker.c %D%/broker.h \
	%D%/discovery.c %D%/discovery.h \
	%D%/mirror.c %D%/mirror.h \
	%D%/mqtt_command.c \
	%D%/topics.c %D%/topics.h
endif
