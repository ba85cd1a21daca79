EXTRA_DIST += %D%/page

if HAVE_WEB
mvec_SOURCES += \
	%D%/api.c %D%/api.h \
	%D%/history.c %D%/history.h \
	%D%/history_command.c \
	%D%/inputs.c %D%/inputs.h \
	%D%/page_files.c %D%/page_files.h \
	%D%/probe_process.c %D%/probe_process.h \
	%D%/recorder.c %D%/recorder.h \
	%D%/server.c %D%/server.h \
	%D%/state_directory.c %D%/state_directory.h \
	%D%/web_command.c

%D%/page_files.$(OBJEXT): $(wildcard $(srcdir)/%D%/page/*)
endif
