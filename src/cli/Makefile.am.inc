mvec_SOURCES += \
	%D%/add.c \
	%D%/commands.h \
	%D%/daemon_json.c %D%/daemon_json.h \
	%D%/daemon_paths.c %D%/daemon_paths.h \
	%D%/denoise.c \
	%D%/estimate.c \
	%D%/event_command.c %D%/event_command.h \
	%D%/fleet_commands.h \
	%D%/interrupt.c %D%/interrupt.h \
	%D%/local_run.c %D%/local_run.h \
	%D%/main.c \
	%D%/motion_picture.c %D%/motion_picture.h \
	%D%/output/flo.c %D%/output/flo.h \
	%D%/output/npz.h \
	%D%/output/output.c %D%/output/output.h \
	%D%/output/print.h \
	%D%/output/print_csv.c \
	%D%/output/print_event.c \
	%D%/output/print_json.c \
	%D%/output/print_text.c \
	%D%/output/progress.c %D%/output/progress.h \
	%D%/output/status_table.c %D%/output/status_table.h \
	%D%/output/y4m_writer.c %D%/output/y4m_writer.h \
	%D%/overwrite.c %D%/overwrite.h \
	%D%/probe.c \
	%D%/probe/advice.c %D%/probe/findings.h %D%/probe/measure.c %D%/probe/report.c \
	%D%/reload.c \
	%D%/remove.c \
	%D%/render/snapshot_overlay.h \
	%D%/set.c \
	%D%/snapshot.c \
	%D%/status.c \
	%D%/target.c %D%/target.h \
	%D%/upright_jpeg.c %D%/upright_jpeg.h \
	%D%/watch.c

if HAVE_CAIRO
mvec_SOURCES += \
	%D%/render.c \
	%D%/render/canvas.c %D%/render/canvas.h \
	%D%/render/overlay.c %D%/render/overlay.h \
	%D%/render/snapshot_overlay.c \
	%D%/render/video_writer.c %D%/render/video_writer.h
endif

if HAVE_NATS
mvec_SOURCES += \
	%D%/fleet_commands.c
else
mvec_SOURCES += \
	%D%/fleet_commands_absent.c
endif

if HAVE_ZIP
mvec_SOURCES += \
	%D%/output/npz.c
endif
