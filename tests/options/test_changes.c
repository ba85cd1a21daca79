#include "options/changes.h"
#include "support/unit.h"

static void expect_merged(const char *stored, const char *changes, const char *wanted) {
    json_t *before = json_loads(stored, 0, NULL);
    json_t *given = json_loads(changes, 0, NULL);
    json_t *merged = changes_merge(before, given);
    char *text = json_dumps(merged, 0);
    assert_string_equal(text, wanted);
    free(text);
    json_decref(merged);
    json_decref(given);
    json_decref(before);
}

TEST(a_zone_takes_its_rules_with_it_however_it_is_spelt) {
    expect_merged("{\"zone.a.min_size\": 9}", "{\"zone.a\": \"none\"}", "{\"zone.a\": \"none\"}");
    expect_merged("{\"zone.a.min_size\": 9}", "{\"Zone.a\": \"NONE\"}", "{\"Zone.a\": \"NONE\"}");
    expect_merged("{\"zone.zone.min_size\": 9}", "{\"zone\": \"none\"}", "{\"zone\": \"none\"}");
}

TEST(a_key_replaces_its_other_spellings) {
    expect_merged("{\"min-size\": 1}", "{\"MIN_SIZE\": 2}", "{\"MIN_SIZE\": 2}");
    expect_merged("{\"zone.a.min-size\": 1}", "{\"zone.a.min_size\": 2}", "{\"zone.a.min_size\": 2}");
    expect_merged("{\"mask\": 1}", "{\"mask.mask\": 2}", "{\"mask.mask\": 2}");
    expect_merged("{\"ffmpeg.A\": 1}", "{\"ffmpeg.a\": 2}", "{\"ffmpeg.a\": 2}");
}

TEST(other_keys_stay) {
    expect_merged("{\"zone.A.min_size\": 1, \"zone.ab\": 2, \"mask.a\": 3}", "{\"zone.a\": \"none\"}",
                  "{\"zone.A.min_size\": 1, \"zone.ab\": 2, \"mask.a\": 3, \"zone.a\": \"none\"}");
    expect_merged("{\"zone.a.min_size\": 1}", "{\"zone.a\": 2, \"zone.a.min_speed\": 3}",
                  "{\"zone.a.min_size\": 1, \"zone.a\": 2, \"zone.a.min_speed\": 3}");
    expect_merged("{\"ffmpeg.a.b\": 1}", "{\"ffmpeg.a\": \"none\"}",
                  "{\"ffmpeg.a.b\": 1, \"ffmpeg.a\": \"none\"}");
    expect_merged("{\"unknown\": 1}", "{\"other\": 2}", "{\"unknown\": 1, \"other\": 2}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zone_takes_its_rules_with_it_however_it_is_spelt),
        cmocka_unit_test(a_key_replaces_its_other_spellings),
        cmocka_unit_test(other_keys_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
