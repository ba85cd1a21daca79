libcore_la_SOURCES += \
	%D%/background.c %D%/background.h \
	%D%/box.h \
	%D%/cadence.c %D%/cadence.h \
	%D%/camera_motion.c %D%/camera_motion.h \
	%D%/clusters.c %D%/clusters.h \
	%D%/cut.c %D%/cut.h \
	%D%/detector.c %D%/detector.h \
	%D%/events.c %D%/events.h \
	%D%/evidence.h \
	%D%/ghosts.c %D%/ghosts.h \
	%D%/lines.c %D%/lines.h \
	%D%/merging.c %D%/merging.h \
	%D%/object.h \
	%D%/overlap.c %D%/overlap.h \
	%D%/parting.c %D%/parting.h \
	%D%/rain.c %D%/rain.h \
	%D%/region.c %D%/region.h \
	%D%/scene.c %D%/scene.h \
	%D%/segmentation.c %D%/segmentation.h \
	%D%/tracker.c %D%/tracker.h \
	%D%/tracks.c %D%/tracks.h \
	%D%/travel.c %D%/travel.h \
	%D%/zone_map.c %D%/zone_map.h
