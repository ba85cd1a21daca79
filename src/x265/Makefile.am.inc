if HAVE_X265
mvec_x265_SOURCES = \
	%D%/analysis.c %D%/analysis.h \
	%D%/arguments.c %D%/arguments.h \
	%D%/coding_error.c %D%/coding_error.h \
	%D%/decisions.c %D%/decisions.h \
	%D%/hevc.c %D%/hevc.h \
	%D%/main.c \
	%D%/motion.c %D%/motion.h \
	%D%/offsets.c %D%/offsets.h \
	%D%/prefilter.c %D%/prefilter.h \
	%D%/reconstruction.c %D%/reconstruction.h \
	%D%/report.h \
	%D%/settings.c %D%/settings.h \
	%D%/y4m.c %D%/y4m.h
endif
