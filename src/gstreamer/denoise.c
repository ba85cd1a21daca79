/* The element mvecdenoise. Of this project it uses only <mvec.h>.
 *
 * Each buffer waits in `pending` until its filtered pixels come back, and then goes on with its own times and
 * metadata. */
#include "config.h"

#include <gst/video/video.h>
#include <mvec.h>
#include <stdbool.h>
#include <string.h>

enum { PROPERTY_SOCKET = 1, PROPERTY_STRENGTH, PROPERTY_REFERENCES, PROPERTY_CAUSAL };

/* How often a daemon that has gone is looked for. */
static const gint64 retry_microseconds = G_USEC_PER_SEC;

#define FORMATS "{ I420, NV12, YV12, Y42B, Y444, GRAY8, I420_10LE, I422_10LE, Y444_10LE }"
#define PAD(name, direction)                                                                                 \
    GST_STATIC_PAD_TEMPLATE(name, direction, GST_PAD_ALWAYS, GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE(FORMATS)))

static GstStaticPadTemplate sink_template = PAD("sink", GST_PAD_SINK),
                            source_template = PAD("src", GST_PAD_SRC);

typedef struct {
    GstElement parent;
    GstPad *sink, *source;

    /* Under the object's lock. */
    char *socket;
    mvec_denoiser_options options;
    GstClockTime frame_duration;

    /* The streaming thread's own. */
    GstVideoInfo info;
    mvec_client *client;
    mvec_denoiser *denoiser;
    GQueue pending;
    uint8_t *chroma; /* NV12's, as two planes */
    gint64 retry_at; /* 0 until a denoiser has been opened */
} MvecDenoise;

typedef struct {
    GstElementClass parent;
} MvecDenoiseClass;

GType mvec_denoise_get_type(void);
G_DEFINE_TYPE(MvecDenoise, mvec_denoise, GST_TYPE_ELEMENT) /* NOLINT(performance-no-int-to-ptr) */

static const char *format_of(const GstVideoInfo *info) {
    static const char *const names[2][4] = {{"gray", "yuv444p", "yuv422p", "yuv420p"},
                                            {NULL, "yuv444p10le", "yuv422p10le", "yuv420p10le"}};
    const GstVideoFormatInfo *format = info->finfo;
    return names[format->depth[0] > 8]
                [format->n_components == 1 ? 0 : 1 + format->w_sub[1] + format->h_sub[1]];
}

static bool is_live(const MvecDenoise *self) {
    GstQuery *query = gst_query_new_latency();
    gboolean live = false;
    if (gst_pad_peer_query(self->sink, query))
        gst_query_parse_latency(query, &live, NULL, NULL);
    gst_query_unref(query);
    return live;
}

/* Any frames that it holds are lost. */
static void close_denoiser(MvecDenoise *self) {
    g_queue_clear_full(&self->pending, (GDestroyNotify)gst_mini_object_unref);
    g_clear_pointer(&self->denoiser, mvec_denoiser_close);
    g_clear_pointer(&self->chroma, g_free);
}

static bool reach_daemon(MvecDenoise *self) {
    GST_OBJECT_LOCK(self);
    g_autofree char *socket = g_strdup(self->socket);
    GST_OBJECT_UNLOCK(self);
    return self->client || mvec_connect_or_start(socket, &self->client) == 0;
}

static bool open_denoiser(MvecDenoise *self) {
    GST_OBJECT_LOCK(self);
    mvec_denoiser_options options = self->options;
    GST_OBJECT_UNLOCK(self);
    options.is_live = is_live(self);
    const bool opened =
        reach_daemon(self) && mvec_denoiser_open(self->client, self->info.width, self->info.height,
                                                 format_of(&self->info), &options, &self->denoiser) == 0;
    if (opened || self->retry_at)
        self->retry_at = g_get_monotonic_time() + retry_microseconds;
    if (!opened)
        g_clear_pointer(&self->client, mvec_close);
    return opened;
}

/* Between one component of a mapped frame and a plane with no gaps. Returns the end of that plane. */
static uint8_t *copy_component(GstVideoFrame *frame, int component, uint8_t *plane, bool into_frame) {
    const size_t width = (size_t)GST_VIDEO_FRAME_COMP_WIDTH(frame, component),
                 bytes = frame->info.finfo->depth[0] > 8 ? 2 : 1;
    const size_t pace = (size_t)GST_VIDEO_FRAME_COMP_PSTRIDE(frame, component);
    for (int y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT(frame, component); y++, plane += width * bytes) {
        uint8_t *row = GST_VIDEO_FRAME_COMP_DATA(frame, component) +
                       (ptrdiff_t)y * GST_VIDEO_FRAME_COMP_STRIDE(frame, component);
        if (pace == bytes)
            memcpy(into_frame ? row : plane, into_frame ? plane : row, width * bytes);
        for (size_t x = 0; pace != bytes && x < width; x++)
            *(into_frame ? &row[x * pace] : &plane[x]) = into_frame ? plane[x] : row[x * pace];
    }
    return plane;
}

static bool send_buffer(MvecDenoise *self, GstBuffer *buffer) {
    GstVideoFrame frame;
    if (!gst_video_frame_map(&frame, &self->info, buffer, GST_MAP_READ))
        return false;
    const uint8_t *planes[3] = {0};
    ptrdiff_t strides[3] = {0};
    const bool is_interleaved = GST_VIDEO_INFO_FORMAT(&self->info) == GST_VIDEO_FORMAT_NV12;
    if (is_interleaved && !self->chroma)
        self->chroma = g_malloc(self->info.size);
    uint8_t *next = self->chroma;
    for (int i = 0; i < (int)GST_VIDEO_FRAME_N_COMPONENTS(&frame); i++) {
        planes[i] = i && is_interleaved ? next : GST_VIDEO_FRAME_COMP_DATA(&frame, i);
        strides[i] = i && is_interleaved ? GST_VIDEO_FRAME_COMP_WIDTH(&frame, i)
                                         : GST_VIDEO_FRAME_COMP_STRIDE(&frame, i);
        if (i && is_interleaved)
            next = copy_component(&frame, i, next, false);
    }
    mvec_denoiser_send(self->denoiser, planes, strides);
    gst_video_frame_unmap(&frame);
    return true;
}

/* Into a new buffer, as a decoder may still refer to the old one. Consumes `original`. */
static GstBuffer *with_pixels(MvecDenoise *self, GstBuffer *original, const uint8_t *pixels) {
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, self->info.size, NULL);
    GstVideoFrame frame;
    gst_buffer_copy_into(buffer, original, GST_BUFFER_COPY_METADATA, 0, (gsize)-1);
    gst_buffer_unref(original);
    GstVideoMeta *layout = gst_buffer_get_video_meta(buffer);
    if (layout)
        gst_buffer_remove_meta(buffer, &layout->meta);
    if (!gst_video_frame_map(&frame, &self->info, buffer, GST_MAP_WRITE))
        return buffer;
    for (int i = 0; i < (int)GST_VIDEO_FRAME_N_COMPONENTS(&frame); i++)
        pixels = copy_component(&frame, i, (uint8_t *)pixels, true);
    gst_video_frame_unmap(&frame);
    return buffer;
}

/* If the daemon has gone, the frames that it had go on as they came. */
static GstFlowReturn push_ready(MvecDenoise *self) {
    GstFlowReturn flow = GST_FLOW_OK;
    const uint8_t *pixels = NULL;
    int result = 0;
    while ((result = mvec_denoiser_receive(self->denoiser, &pixels)) == MVEC_FILTERED) {
        GstBuffer *buffer = with_pixels(self, g_queue_pop_head(&self->pending), pixels);
        if (flow == GST_FLOW_OK)
            flow = gst_pad_push(self->source, buffer);
        else
            gst_buffer_unref(buffer);
    }
    if (result != MVEC_UNFILTERED)
        return flow;
    GST_ELEMENT_WARNING(self, RESOURCE, FAILED,
                        ("Lost mvecd, so frames are not filtered until it is back: %s", mvec_error()),
                        (NULL));
    while (flow == GST_FLOW_OK && self->pending.length)
        flow = gst_pad_push(self->source, g_queue_pop_head(&self->pending));
    close_denoiser(self);
    g_clear_pointer(&self->client, mvec_close);
    self->retry_at = g_get_monotonic_time() + retry_microseconds;
    return flow;
}

static GstFlowReturn drain(MvecDenoise *self) {
    return self->denoiser && mvec_denoiser_send(self->denoiser, NULL, NULL) == 0 ? push_ready(self)
                                                                                 : GST_FLOW_OK;
}

static GstFlowReturn take_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
    (void)pad;
    MvecDenoise *self = (MvecDenoise *)parent;
    const bool has_format = self->info.width;
    if (has_format && !self->denoiser && (self->client || g_get_monotonic_time() >= self->retry_at) &&
        !open_denoiser(self) && !self->retry_at) {
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_READ_WRITE, ("%s", mvec_error()), (NULL));
        gst_buffer_unref(buffer);
        return GST_FLOW_ERROR;
    }
    if (has_format && !self->denoiser)
        return gst_pad_push(self->source, buffer);
    if (!has_format || !send_buffer(self, buffer)) {
        gst_buffer_unref(buffer);
        return GST_FLOW_NOT_NEGOTIATED;
    }
    g_queue_push_tail(&self->pending, buffer);
    return push_ready(self);
}

static bool take_caps(MvecDenoise *self, GstEvent *event) {
    GstCaps *caps = NULL;
    GstVideoInfo info;
    gst_event_parse_caps(event, &caps);
    if (!gst_video_info_from_caps(&info, caps))
        return false;
    if (self->info.width && gst_video_info_is_equal(&info, &self->info))
        return true;
    drain(self);
    close_denoiser(self);
    self->info = info;
    GST_OBJECT_LOCK(self);
    self->frame_duration =
        info.fps_n ? gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n) : GST_SECOND / 25;
    GST_OBJECT_UNLOCK(self);
    gst_element_post_message(&self->parent, gst_message_new_latency(GST_OBJECT(self)));
    return true;
}

/* Frames on the two sides of a break are not filtered with each other. Tags may overtake the frames that
 * wait. */
static gboolean take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
    MvecDenoise *self = (MvecDenoise *)parent;
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_CAPS && !take_caps(self, event)) {
        gst_event_unref(event);
        return false;
    }
    if (type == GST_EVENT_FLUSH_STOP)
        close_denoiser(self);
    else if (GST_EVENT_IS_SERIALIZED(event) && type != GST_EVENT_CAPS && type != GST_EVENT_TAG)
        drain(self);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean answer_upstream(GstPad *pad, GstObject *parent, GstQuery *query) {
    if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN)
        drain((MvecDenoise *)parent);
    /* Frames wait here, so a pool of the encoder's, or a layout that only it can read, will not do. */
    return GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION || gst_pad_query_default(pad, parent, query);
}

static gboolean answer_downstream(GstPad *pad, GstObject *parent, GstQuery *query) {
    MvecDenoise *self = (MvecDenoise *)parent;
    const bool answered = gst_pad_query_default(pad, parent, query);
    if (!answered || GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return answered;
    gboolean live = false;
    GstClockTime least = 0, most = 0;
    gst_query_parse_latency(query, &live, &least, &most);
    GST_OBJECT_LOCK(self);
    const GstClockTime own =
        self->options.is_causal ? 0 : (GstClockTime)self->options.references * self->frame_duration;
    GST_OBJECT_UNLOCK(self);
    gst_query_set_latency(query, live, least + own, GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
    return true;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
    MvecDenoise *self = (MvecDenoise *)element;
    /* gst-launch can miss an error that comes only with the first frame, and then waits for ever. */
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !reach_daemon(self)) {
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_READ_WRITE, ("%s", mvec_error()), (NULL));
        return GST_STATE_CHANGE_FAILURE;
    }
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(mvec_denoise_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
        close_denoiser(self);
        g_clear_pointer(&self->client, mvec_close);
        gst_video_info_init(&self->info);
        self->retry_at = 0;
    }
    return result;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
    (void)spec;
    MvecDenoise *self = (MvecDenoise *)object;
    GST_OBJECT_LOCK(self);
    if (id == PROPERTY_SOCKET) {
        g_free(self->socket);
        self->socket = g_value_dup_string(value);
    } else if (id == PROPERTY_STRENGTH) {
        self->options.filter.strength = g_value_get_double(value);
    } else if (id == PROPERTY_REFERENCES) {
        self->options.references = g_value_get_int(value);
    } else {
        self->options.is_causal = g_value_get_boolean(value);
    }
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
    (void)spec;
    MvecDenoise *self = (MvecDenoise *)object;
    GST_OBJECT_LOCK(self);
    if (id == PROPERTY_SOCKET)
        g_value_set_string(value, self->socket);
    else if (id == PROPERTY_STRENGTH)
        g_value_set_double(value, self->options.filter.strength);
    else if (id == PROPERTY_REFERENCES)
        g_value_set_int(value, self->options.references);
    else
        g_value_set_boolean(value, self->options.is_causal);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object) {
    g_free(((MvecDenoise *)object)->socket);
    G_OBJECT_CLASS(mvec_denoise_parent_class)->finalize(object);
}

static void mvec_denoise_class_init(MvecDenoiseClass *class) {
    GObjectClass *object = G_OBJECT_CLASS(class);
    GstElementClass *element = GST_ELEMENT_CLASS(class);
    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    element->change_state = change_state;
    g_object_class_install_property(object, PROPERTY_SOCKET,
                                    g_param_spec_string("socket", "Socket",
                                                        "The daemon's socket; by default $MVEC_SOCKET, the "
                                                        "usual places, or a daemon of the element's own",
                                                        NULL, flags));
    g_object_class_install_property(object, PROPERTY_STRENGTH,
                                    g_param_spec_double("strength", "Strength",
                                                        "A factor on the noise that it measures", 0.1, 4, 1,
                                                        flags));
    g_object_class_install_property(
        object, PROPERTY_REFERENCES,
        g_param_spec_int("references", "References", "Frames on each side to filter with", 1, 8, 2, flags));
    g_object_class_install_property(
        object, PROPERTY_CAUSAL,
        g_param_spec_boolean("causal", "Causal",
                             "Use twice as many earlier frames and no later ones, for no delay", false,
                             flags));
    gst_element_class_add_static_pad_template(element, &sink_template);
    gst_element_class_add_static_pad_template(element, &source_template);
    gst_element_class_set_static_metadata(element, "Motion-compensated denoiser", "Filter/Effect/Video",
                                          "Removes noise by filtering along the motion that mvecd finds",
                                          "The mvecd authors");
}

static void mvec_denoise_init(MvecDenoise *self) {
    gst_video_info_init(&self->info);
    self->sink = gst_pad_new_from_static_template(&sink_template, "sink");
    self->source = gst_pad_new_from_static_template(&source_template, "src");
    gst_pad_set_chain_function(self->sink, take_buffer);
    gst_pad_set_event_function(self->sink, take_event);
    gst_pad_set_query_function(self->sink, answer_upstream);
    gst_pad_set_query_function(self->source, answer_downstream);
    GST_PAD_SET_PROXY_CAPS(self->sink);
    GST_PAD_SET_PROXY_CAPS(self->source);
    gst_element_add_pad(&self->parent, self->sink);
    gst_element_add_pad(&self->parent, self->source);
}

static gboolean register_element(GstPlugin *plugin) {
    return gst_element_register(plugin, "mvecdenoise", GST_RANK_NONE, mvec_denoise_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, mvec, "Motion-compensated filtering by mvecd",
                  register_element, PACKAGE_VERSION, "MIT/X11", PACKAGE_NAME, "Unknown package origin")
