libcore_la_SOURCES += \
	%D%/cadence.c %D%/cadence.h \
	%D%/camera_motion.c %D%/camera_motion.h \
	%D%/cut.c %D%/cut.h \
	%D%/events.c %D%/events.h \
	%D%/objects.c %D%/objects.h \
	%D%/overlap.c %D%/overlap.h \
	%D%/rain.c %D%/rain.h \
	%D%/scene.c %D%/scene.h \
	%D%/tracks.c %D%/tracks.h \
	%D%/zone_map.c %D%/zone_map.h
