libcore_la_SOURCES += \
	%D%/device.c %D%/device.h \
	%D%/driver.c %D%/driver.h \
	%D%/graph.c %D%/graph.h \
	%D%/memory.c %D%/memory.h \
	%D%/uploader.c %D%/uploader.h
