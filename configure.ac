AC_PREREQ([2.69])
AC_INIT([mvecd], [0.1.0])
AC_CONFIG_SRCDIR([src/daemon/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
AC_SYS_LARGEFILE

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AS_IF([test -n "$FFMPEG_LIBS"], [ffmpeg_summary=$FFMPEG_LIBS],
  [ffmpeg_summary="libavcodec $($PKG_CONFIG --modversion libavcodec 2>/dev/null)"])
PKG_CHECK_MODULES([FFMPEG], [libavformat >= 59 libavcodec >= 59 libavutil >= 57 libswscale >= 6])
PKG_CHECK_MODULES([GNUTLS], [gnutls >= 3.6])
PKG_CHECK_MODULES([UV], [libuv >= 1.40])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.14])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_WITH([x265], [AS_HELP_STRING([--without-x265], [do not build mvec-x265 (built if libx265 is there)])])
dnl The analysis data is an interface to x265's insides, so later releases are left out until they have been tried.
have_x265=no
AS_IF([test "$with_x265" != no], [PKG_CHECK_MODULES([X265], [x265 >= 3.5 x265 < 4.2], [have_x265=yes],
  [AS_IF([test "$with_x265" = yes], [AC_MSG_ERROR([mvec-x265 needs libx265 3.5 to 4.1])])])])
AM_CONDITIONAL([HAVE_X265], [test "$have_x265" = yes])

AC_ARG_WITH([microhttpd], [AS_HELP_STRING([--without-microhttpd], [leave out the metrics (built if libmicrohttpd is there)])])
have_metrics=no
AS_IF([test "$with_microhttpd" != no], [PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.71], [have_metrics=yes],
  [AS_IF([test "$with_microhttpd" = yes], [AC_MSG_ERROR([the metrics need libmicrohttpd 0.9.71 or later])])])])
AS_IF([test "$have_metrics" = yes], [metrics_value=1], [metrics_value=0])
AC_DEFINE_UNQUOTED([HAVE_METRICS], [$metrics_value], [1 if metrics can be served, and otherwise 0.])
AM_CONDITIONAL([HAVE_METRICS], [test "$have_metrics" = yes])

AC_ARG_WITH([cairo], [AS_HELP_STRING([--without-cairo], [leave out mvec render (built if cairo is there)])])
have_cairo=no
AS_IF([test "$with_cairo" != no], [PKG_CHECK_MODULES([CAIRO], [cairo], [have_cairo=yes],
  [AS_IF([test "$with_cairo" = yes], [AC_MSG_ERROR([mvec render needs cairo])])])])
AS_IF([test "$have_cairo" = yes], [cairo_value=1], [cairo_value=0])
AC_DEFINE_UNQUOTED([HAVE_CAIRO], [$cairo_value], [1 if mvec can draw, and otherwise 0.])
AM_CONDITIONAL([HAVE_CAIRO], [test "$have_cairo" = yes])

AC_ARG_WITH([gstreamer], [AS_HELP_STRING([--without-gstreamer], [leave out the element mvecdenoise (built if GStreamer is there)])])
have_gstreamer=no
AS_IF([test "$with_gstreamer" != no], [PKG_CHECK_MODULES([GSTREAMER], [gstreamer-video-1.0 >= 1.18], [have_gstreamer=yes],
  [AS_IF([test "$with_gstreamer" = yes], [AC_MSG_ERROR([mvecdenoise needs GStreamer 1.18 or later, with its base plugins])])])])
AM_CONDITIONAL([HAVE_GSTREAMER], [test "$have_gstreamer" = yes])

AC_ARG_WITH([libzip], [AS_HELP_STRING([--without-libzip], [leave out mvec estimate --npz (built if libzip is there)])])
have_zip=no
AS_IF([test "$with_libzip" != no], [PKG_CHECK_MODULES([ZIP], [libzip >= 1.5], [have_zip=yes],
  [AS_IF([test "$with_libzip" = yes], [AC_MSG_ERROR([mvec estimate --npz needs libzip])])])])
AS_IF([test "$have_zip" = yes], [zip_value=1], [zip_value=0])
AC_DEFINE_UNQUOTED([HAVE_ZIP], [$zip_value], [1 if mvec can write .npz files, and otherwise 0.])
AM_CONDITIONAL([HAVE_ZIP], [test "$have_zip" = yes])

AC_ARG_WITH([sqlite], [AS_HELP_STRING([--without-sqlite], [leave out mvec web (built if SQLite and libmicrohttpd are there)])])
have_web=no
AS_IF([test "$with_sqlite" != no && test "$have_metrics" = yes], [PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.35], [have_web=yes], [:])])
AS_IF([test "$with_sqlite$have_web" = yesno], [AC_MSG_ERROR([mvec web needs SQLite 3.35 or later, and libmicrohttpd])])
AS_IF([test "$have_web" = yes], [AC_DEFINE([HAVE_WEB], [1], [Whether mvec web and mvec history are built.])])
AC_DEFINE_UNQUOTED([PAGE_DIRECTORY], ["$srcdir/src/web/page/"], [Where the files of the web page are, from the build directory.])
AM_CONDITIONAL([HAVE_WEB], [test "$have_web" = yes])

AC_ARG_WITH([mosquitto], [AS_HELP_STRING([--without-mosquitto], [leave out mvec mqtt (built if libmosquitto is there)])])
have_mqtt=no
AS_IF([test "$with_mosquitto" != no], [PKG_CHECK_MODULES([MOSQUITTO], [libmosquitto >= 2.0], [have_mqtt=yes],
  [AS_IF([test "$with_mosquitto" = yes], [AC_MSG_ERROR([mvec mqtt needs libmosquitto 2.0 or later])])])])
AS_IF([test "$have_mqtt" = yes], [AC_DEFINE([HAVE_MQTT], [1], [Whether mvec mqtt is built.])])
AM_CONDITIONAL([HAVE_MQTT], [test "$have_mqtt" = yes])

AC_ARG_WITH([nats], [AS_HELP_STRING([--with-nats], [let daemons form a fleet, with libnats (no)])], [], [with_nats=no])
AS_IF([test "$with_nats" != no], [nats_value=1; PKG_CHECK_MODULES([NATS], [libnats >= 3.4])], [nats_value=0])
AC_DEFINE_UNQUOTED([HAVE_NATS], [$nats_value], [1 if daemons can form a fleet, and otherwise 0.])
AM_CONDITIONAL([HAVE_NATS], [test "$with_nats" != no])

AC_PATH_PROG([SCDOC], [scdoc], [no])
AM_CONDITIONAL([HAVE_SCDOC], [test "$SCDOC" != no])

MVEC_CUDA
MVEC_AVX2
MVEC_NEON
MVEC_TEST_PYTHON

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror NVCC_WERROR="-Werror all-warnings"])
AC_SUBST([WERROR])
AC_SUBST([NVCC_WERROR])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@], [build with -fsanitize=LIST (address,undefined)])],
  [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
  [SANITIZE="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE])
AM_CONDITIONAL([SANITIZE_THREADS], [test "$enable_sanitizers" = thread])

AC_ARG_WITH([systemdsystemunitdir],
  [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where the units go (PREFIX/lib/systemd/system)])],
  [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile src/client/mvec.pc])
AC_OUTPUT

AC_MSG_NOTICE([

  $PACKAGE_STRING
  prefix         $prefix
  compiler       $CC $CFLAGS
  FFmpeg         $ffmpeg_summary
  CUDA           $cuda_summary
  AVX2, AVX-512  $have_avx2
  NEON           $have_neon (with dot products: $have_dot_product)
  mvec-x265      $have_x265
  mvecdenoise    $have_gstreamer (GStreamer)
  metrics        $have_metrics (libmicrohttpd)
  mvec render    $have_cairo (cairo)
  --npz          $have_zip (libzip)
  mvec web       $have_web (libmicrohttpd and SQLite)
  mvec mqtt      $have_mqtt (libmosquitto)
  fleet          $with_nats (libnats; --with-nats)
  man pages      $SCDOC
  sanitizers     $enable_sanitizers
  unit tests     $have_cmocka (cmocka)
  program tests  $python_summary
])
