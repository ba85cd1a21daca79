#include "support/unit.h"
#include "wire/field_codec.h"
#include "wire/message.h"

static struct vector vectors[] = {{-5, 2}, {0, 0}, {256, -256}};
static uint32_t sad[] = {0, 7, 261120};
static uint8_t confidence[] = {0, 90, 255};
static uint32_t activity[] = {7, 0, 130560};
static const struct field sample = {
    .stream = "yard",
    .epoch = 1798230540000000,
    .frame = 12,
    .ref = 11,
    .dropped = 3,
    .pts = 0.48,
    .ref_pts = 0.44,
    .time = 1798230541.12,
    .capture_time = 1798230541.05,
    .decoded_time = 1798230541.13,
    .suspect = true,
    .cut = true,
    .camera = {-1.5, 0.25, 1.01, -0.3},
    .width = 40,
    .height = 9,
    .rotation = 90,
    .block = 16,
    .cols = 3,
    .rows = 1,
    .planes = {.vectors = vectors, .sad = sad, .confidence = confidence, .activity = activity},
};

static uint8_t *encode_sample(size_t spare) {
    uint8_t *body = calloc(1, wire_field_size(&sample) + spare);
    assert_non_null(body);
    wire_field_encode(&sample, body);
    return body;
}

static void expect_sample(uint8_t *body, size_t size) {
    struct field field;
    struct error error;
    assert_int_equal(wire_field_decode(body, size, &field, &error), 0);
    assert_string_equal(field.stream, "yard");
    assert_memory_equal(&field.epoch, &sample.epoch,
                        offsetof(struct field, planes) - offsetof(struct field, epoch));
    assert_memory_equal(field.planes.vectors, vectors, sizeof vectors);
    assert_memory_equal(field.planes.sad, sad, sizeof sad);
    assert_memory_equal(field.planes.confidence, confidence, sizeof confidence);
    assert_memory_equal(field.planes.activity, activity, sizeof activity);
    free(body);
}

TEST(a_field_survives_the_wire) {
    expect_sample(encode_sample(0), wire_field_size(&sample));
}

TEST(objects_survive_the_wire_in_every_form) {
    static const struct field_object objects[] = {{7, 1, 2, 8, 6, -24.5F, 1, 2.4F, 2}, {.id = 9}};
    struct field sent = sample;
    sent.objects = (struct field_objects){objects, 2, "gate\0yard", sizeof "gate\0yard"};
    sent.lists_objects = true;
    for (enum field_form form = 0; form < FIELD_FORMS; form++) {
        const struct field shaped = wire_field_in_form(sent, form);
        uint8_t *body = calloc(1, wire_field_size(&shaped));
        assert_non_null(body);
        wire_field_encode(&shaped, body);
        struct field field;
        struct error error;
        assert_int_equal(wire_field_decode(body, wire_field_size(&shaped), &field, &error), 0);
        assert_int_equal(field.objects.count, 2);
        assert_memory_equal(field.objects.list, objects, sizeof objects);
        assert_memory_equal(field.objects.zone_names, "gate\0yard", sent.objects.zone_names_size);
        assert_int_equal(field.planes.vectors != NULL, form != FORM_OBJECTS);
        free(body);
    }
}

TEST(a_longer_header_and_unknown_planes_are_skipped) {
    size_t size = wire_field_size(&sample);
    uint8_t *body = encode_sample(24);
    uint32_t header = wire_get32(body);
    memmove(body + header + 8, body + header, size - header);
    wire_put32(body, header + 8);
    wire_put32(body + size + 8, wire_get32((const uint8_t *)"NEXT"));
    wire_put32(body + size + 12, 5);
    expect_sample(body, size + 24);
}

TEST(every_truncation_is_refused) {
    /* Without the optional planes, a shorter message is whole. */
    struct field rated = sample;
    rated.planes.activity = NULL;
    struct field bare = rated;
    bare.planes.confidence = NULL;
    uint8_t *body = encode_sample(0);
    struct field field;
    struct error error;
    for (size_t size = 0; size < wire_field_size(&sample); size++)
        assert_int_equal(wire_field_decode(body, size, &field, &error),
                         size == wire_field_size(&bare) || size == wire_field_size(&rated) ? 0 : -EPROTO);
    free(body);
}

TEST(a_damaged_field_never_points_outside_its_message) {
    uint64_t random = random_seed();
    size_t size = wire_field_size(&sample);
    for (int i = 0; i < 20000; i++) {
        uint8_t *body = encode_sample(0);
        for (int flips = random_between(&random, 1, 3); flips; flips--)
            body[random_between(&random, 0, (int)size - 1)] = (uint8_t)random_between(&random, 0, 255);
        struct field field;
        struct error error;
        if (wire_field_decode(body, size, &field, &error) == 0) {
            assert_true((const uint8_t *)field.stream + strlen(field.stream) < body + size);
            assert_true((uint8_t *)(field.planes.vectors + field_blocks(&field)) <= body + size);
            assert_true((uint8_t *)(field.planes.sad + field_blocks(&field)) <= body + size);
            assert_true(!field.planes.confidence ||
                        field.planes.confidence + field_blocks(&field) <= body + size);
            assert_true(!field.planes.activity ||
                        (uint8_t *)(field.planes.activity + field_blocks(&field)) <= body + size);
        }
        free(body);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_survives_the_wire),
        cmocka_unit_test(objects_survive_the_wire_in_every_form),
        cmocka_unit_test(a_longer_header_and_unknown_planes_are_skipped),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_damaged_field_never_points_outside_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
