#include "cli/render/overlay.h"

#include <math.h>
#include <stdio.h>

struct colour {
    double red, green, blue;
};

static const struct colour calm = {0.3, 0.85, 1}, alarm = {1, 0.25, 0.2}, arrow = {1, 0.92, 0.2},
                           tripwire = {0.45, 1, 0.45}, dark = {0, 0, 0}, light = {1, 1, 1};

static void dip(cairo_t *pen, struct colour colour, double opacity) {
    cairo_set_source_rgba(pen, colour.red, colour.green, colour.blue, opacity);
}

/* Lines and letters grow with the frame. */
static double unit_of(const struct field *field) {
    return fmax(1, max_int(field->width, field->height) / 960.0);
}

/* With a dark edge, so that it shows on any picture. */
static void stroke(cairo_t *pen, struct colour colour, double width) {
    cairo_set_line_cap(pen, CAIRO_LINE_CAP_ROUND);
    cairo_set_line_join(pen, CAIRO_LINE_JOIN_ROUND);
    dip(pen, dark, 0.55);
    cairo_set_line_width(pen, 2.2 * width);
    cairo_stroke_preserve(pen);
    dip(pen, colour, 1);
    cairo_set_line_width(pen, width);
    cairo_stroke(pen);
}

/* Upright however the frame is turned, with its foot at (x, y), and kept inside the picture. */
static void label(cairo_t *pen, const char *text, double x, double y, struct colour colour, double unit) {
    cairo_user_to_device(pen, &x, &y);
    cairo_save(pen);
    cairo_identity_matrix(pen);
    cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_BOLD);
    cairo_set_font_size(pen, 12 * unit);
    cairo_text_extents_t extent;
    cairo_text_extents(pen, text, &extent);
    const double width = extent.x_advance + 8 * unit;
    const double height = 18 * unit;
    x = fmax(0, fmin(x, cairo_image_surface_get_width(cairo_get_target(pen)) - width));
    y = fmax(height, fmin(y, cairo_image_surface_get_height(cairo_get_target(pen))));
    dip(pen, colour, 0.9);
    cairo_rectangle(pen, x, y - height, width, height);
    cairo_fill(pen);
    dip(pen, dark, 1);
    cairo_move_to(pen, x + 4 * unit, y - 5 * unit);
    cairo_show_text(pen, text);
    cairo_new_path(pen);
    cairo_restore(pen);
}

/* An arrow's length grows ever more slowly with the speed, so that slow objects show and fast ones stay
 * legible. */
void overlay_arrows(cairo_t *pen, const struct field *field) {
    const double unit = unit_of(field);
    const int step = divide_up((int)(12 * unit), field->block);
    const double spacing = step * field->block;
    for (int row = step / 2; row < field->rows; row += step) {
        for (int col = step / 2; col < field->cols; col += step) {
            const struct vector vector = field->planes.vectors[row * field->cols + col];
            const double pixels = hypot(vector.dx, vector.dy) / QUARTERS;
            if (pixels < 0.5)
                continue;
            const double length = spacing * (0.3 + 0.65 * pixels / (pixels + 3 * unit));
            cairo_save(pen);
            cairo_translate(pen, (col + 0.5) * field->block, (row + 0.5) * field->block);
            cairo_rotate(pen, atan2(-vector.dy, -vector.dx));
            cairo_move_to(pen, -length / 2, 0);
            cairo_line_to(pen, length / 2, 0);
            cairo_move_to(pen, length * 0.2, -length * 0.22);
            cairo_line_to(pen, length / 2, 0);
            cairo_line_to(pen, length * 0.2, length * 0.22);
            cairo_restore(pen);
        }
        stroke(pen, arrow, 1.3 * unit);
    }
}

static double channel(double angle) {
    return fmin(1, fmax(0, 0.5 + cos(angle)));
}

/* Red is to the right, green down and to the left, and blue up and to the left. */
static struct colour hue_of(double angle) {
    return (struct colour){channel(angle), channel(angle - 2 * M_PI / 3), channel(angle + 2 * M_PI / 3)};
}

void overlay_wheel(cairo_t *pen, const struct field *field) {
    enum { WEDGES = 36 };
    const double unit = unit_of(field);
    for (int i = 0; i < field->cols * field->rows; i++) {
        const double dx = field_motion(field, (size_t)i, false), dy = field_motion(field, (size_t)i, true);
        const double pixels = hypot(dx, dy);
        const int x = i % field->cols * field->block;
        const int y = i / field->cols * field->block;
        if (pixels == 0)
            continue;
        dip(pen, hue_of(atan2(-dy, -dx)), 0.85 * pixels / (pixels + unit));
        cairo_rectangle(pen, x, y, field->block, field->block);
        cairo_fill(pen);
    }
    const double radius = min_int(field->width, field->height) / 16.0;
    for (int i = 0; i < WEDGES; i++) {
        const double angle = 2 * M_PI * i / WEDGES;
        dip(pen, hue_of(angle), 1);
        cairo_move_to(pen, field->width - 1.3 * radius, field->height - 1.3 * radius);
        cairo_arc(pen, field->width - 1.3 * radius, field->height - 1.3 * radius, radius, angle - 0.1,
                  angle + 0.1);
        cairo_fill(pen);
    }
}

static void outline(cairo_t *pen, const struct polygon *polygon, const struct field *field) {
    for (int i = 0; i < polygon->count; i++)
        cairo_line_to(pen, (double)polygon->corners[i][0] * field->width / POLYGON_UNIT,
                      (double)polygon->corners[i][1] * field->height / POLYGON_UNIT);
    cairo_close_path(pen);
}

void overlay_mask(cairo_t *pen, const struct polygon *mask, const struct field *field) {
    outline(pen, mask, field);
    dip(pen, dark, 0.55);
    cairo_fill(pen);
}

/* Each total stands on the side that its objects went to. */
void overlay_line(cairo_t *pen, const struct polygon *line, const struct line_total *total,
                  const struct field *field) {
    const double unit = unit_of(field);
    const struct point from = polygon_corner(line, 0, field);
    const struct point to = polygon_corner(line, 1, field);
    const struct point middle = point_towards(from, to, 0.5F);
    const struct point rightward = line_rightward(from, to);
    cairo_move_to(pen, from.x, from.y);
    cairo_line_to(pen, to.x, to.y);
    stroke(pen, tripwire, 2 * unit);
    label(pen, line->name, from.x, from.y, tripwire, unit);
    for (enum side side = 0; side < SIDES; side++) {
        const double reach = (side == SIDE_RIGHT ? 40 : -40) * unit;
        char text[32];
        snprintf(text, sizeof text, "%s %llu", side_name(side), (unsigned long long)total->crossings[side]);
        label(pen, text, middle.x + reach * rightward.x - 25 * unit,
              middle.y + reach * rightward.y + 9 * unit, tripwire, unit);
    }
}

/* Ids that follow each other get hues that are far apart. */
void overlay_objects(cairo_t *pen, const struct field *field) {
    const double golden_angle = 2.39996;
    const double unit = unit_of(field);
    for (int i = 0; i < field->objects.count; i++) {
        const struct field_object *object = &field->objects.list[i];
        const struct colour hue = hue_of(golden_angle * (double)object->id);
        const struct colour pale = {(1 + hue.red) / 2, (1 + hue.green) / 2, (1 + hue.blue) / 2};
        char text[32];
        snprintf(text, sizeof text, "%llu", (unsigned long long)object->id);
        cairo_rectangle(pen, object->x, object->y, object->width, object->height);
        stroke(pen, pale, 1.6 * unit);
        label(pen, text, object->x, object->y, pale, unit);
    }
}

void overlay_zone(cairo_t *pen, const struct polygon *zone, const struct active_event *active_event,
                  const struct field *field) {
    const double unit = unit_of(field);
    double x = 0;
    double y = 0;
    if (zone->count) {
        outline(pen, zone, field);
        cairo_get_current_point(pen, &x, &y);
        stroke(pen, active_event ? alarm : calm, 1.6 * unit);
    }
    char text[ZONE_NAME_BYTES + 32];
    snprintf(text, sizeof text, "%s%s%s", zone->name, zone->count && active_event ? ": " : "",
             active_event ? "motion" : "");
    if (*text)
        label(pen, text, x, y, active_event ? alarm : calm, unit);
    if (!active_event || active_event->seen_at != field->clock || field->lists_objects)
        return;
    const struct detection *object = &active_event->latest;
    cairo_rectangle(pen, object->x, object->y, object->width, object->height);
    stroke(pen, light, 1.6 * unit);
    snprintf(text, sizeof text, "%.0f px/s", hypotf(object->velocity.x, object->velocity.y));
    label(pen, text, object->x, object->y, light, unit);
}

void overlay_notice(cairo_t *pen, const char *text, const struct field *field) {
    label(pen, text, field->width / 2.0, 0, arrow, unit_of(field));
}
