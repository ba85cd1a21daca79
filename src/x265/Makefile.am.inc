if HAVE_X265
mvec_x265_SOURCES = \
	%D%/analysis.c %D%/analysis.h \
	%D%/arguments.c %D%/arguments.h \
	%D%/decisions.c %D%/decisions.h \
	%D%/hevc.c %D%/hevc.h \
	%D%/main.c \
	%D%/motion.c %D%/motion.h \
	%D%/report.h \
	%D%/y4m.c %D%/y4m.h
endif
