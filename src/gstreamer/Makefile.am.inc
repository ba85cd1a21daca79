if HAVE_GSTREAMER
# It is built as a user's plugin would be: with the public header and the shared library alone.
gstreamerdir = $(libdir)/gstreamer-1.0
gstreamer_LTLIBRARIES = libgstmvec.la
libgstmvec_la_SOURCES = %D%/denoise.c
libgstmvec_la_CPPFLAGS = -I$(srcdir)/src/client $(GSTREAMER_CFLAGS:-I%=-isystem %)
libgstmvec_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared -export-symbols-regex '^gst_plugin_'
libgstmvec_la_LIBADD = libmvec-client.la $(GSTREAMER_LIBS)

# libtool links the plugin again as it installs it, against the installed library.
install-gstreamerLTLIBRARIES$(): install-libLTLIBRARIES
endif
