mvec_SOURCES += \
	%D%/add.c \
	%D%/commands.h \
	%D%/estimate.c \
	%D%/fleet_commands.h \
	%D%/flo.c %D%/flo.h \
	%D%/interrupt.c %D%/interrupt.h \
	%D%/local_run.c %D%/local_run.h \
	%D%/main.c \
	%D%/output.c %D%/output.h \
	%D%/print.h \
	%D%/print_csv.c \
	%D%/print_event.c \
	%D%/print_json.c \
	%D%/print_text.c \
	%D%/progress.c %D%/progress.h \
	%D%/reload.c \
	%D%/remove.c \
	%D%/set.c \
	%D%/status.c \
	%D%/status_table.c %D%/status_table.h \
	%D%/target.c %D%/target.h \
	%D%/watch.c

if HAVE_CAIRO
mvec_SOURCES += \
	%D%/render.c \
	%D%/render/canvas.c %D%/render/canvas.h \
	%D%/render/overlay.c %D%/render/overlay.h \
	%D%/render/overwrite.c %D%/render/overwrite.h \
	%D%/render/video_writer.c %D%/render/video_writer.h
endif

if HAVE_NATS
mvec_SOURCES += \
	%D%/fleet_commands.c
else
mvec_SOURCES += \
	%D%/fleet_commands_absent.c
endif
