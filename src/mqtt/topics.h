/* The names of topics, which docs/mqtt.md lists. Any thread. */
#pragma once

struct topic_roots {
    const char *name;      /* of this machine */
    const char *discovery; /* Home Assistant's prefix */
};

/* Large enough for the longest names, with every byte escaped. */
struct topic {
    char text[1280];
};

/* mvecd/NAME/REST */
struct topic topic_of_machine(const struct topic_roots *roots, const char *rest);

/* mvecd/NAME/cameras/CAMERA/PART, and then /PLACE and /SIDE unless they are NULL. */
struct topic topic_of_camera(const struct topic_roots *roots, const char *camera, const char *part,
                             const char *place, const char *side);

/* An id for Home Assistant, which allows few characters. It joins the words that are not NULL with '-', and
 * no other words give the same. */
struct topic topic_id(const char *first, const char *second, const char *third, const char *fourth);

/* DISCOVERY/COMPONENT/mvecd-NAME/ID/config */
struct topic topic_of_config(const struct topic_roots *roots, const char *component, const char *id);

/* Where Home Assistant says that it has started. */
struct topic topic_of_greeting(const struct topic_roots *roots);
