libcore_la_SOURCES += \
	%D%/device.c %D%/device.h \
	%D%/driver.c %D%/driver.h \
	%D%/graph.c %D%/graph.h \
	%D%/memory.c %D%/memory.h \
	%D%/shared_buffer.c %D%/shared_buffer.h \
	%D%/uploader.c %D%/uploader.h
