libcore_la_SOURCES += \
	%D%/changes.c %D%/changes.h \
	%D%/flags.c %D%/flags.h \
	%D%/masking.c %D%/masking.h \
	%D%/nearest.c %D%/nearest.h \
	%D%/options.c %D%/options.h \
	%D%/password.c %D%/password.h \
	%D%/zones.c %D%/zones.h
