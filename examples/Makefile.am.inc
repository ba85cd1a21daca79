examplesdir = $(docdir)/examples
dist_examples_DATA = %D%/encoder.c %D%/events.py %D%/stabilise.py %D%/subscriber.c

# They are built as a user's programs would be: with the public header and the shared library alone.
noinst_PROGRAMS += %D%/encoder %D%/subscriber
%C%_encoder_CPPFLAGS = -I$(srcdir)/src/client
%C%_encoder_LDADD = libmvec-client.la
%C%_encoder_LDFLAGS = $(AM_LDFLAGS) -no-install
%C%_subscriber_CPPFLAGS = -I$(srcdir)/src/client
%C%_subscriber_LDADD = libmvec-client.la
%C%_subscriber_LDFLAGS = $(AM_LDFLAGS) -no-install
